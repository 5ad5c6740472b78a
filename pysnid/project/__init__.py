"""`Project`: the one layer under the commands, the recipes' results and the browser."""
