"""Work on a file of any kind, for the `tfmsgs` command: identify, summarise, compare, convert.

Nothing here prints. Errors name the command's options, as it is the only caller.
"""
