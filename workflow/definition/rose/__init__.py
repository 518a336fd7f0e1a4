"""`rose-suite.conf`: its format, its variables and what an installation keeps."""
