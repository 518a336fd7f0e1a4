"""From files to lines, and the syntax of what is in them. Names mean nothing here."""
