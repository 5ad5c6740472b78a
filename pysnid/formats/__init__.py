"""Every file that pysnid reads or writes."""
