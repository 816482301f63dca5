"""The rqt plugin that shows a bt_exec tree, live or from a recording."""
