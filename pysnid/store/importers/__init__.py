"""From the files that people save to typed edits.

Every file tells which of our versions it was made from. An importer works out the edits between
that version and the file, so an old copy changes only what was changed in it. `intake` finds the
files and applies their edits.
"""
