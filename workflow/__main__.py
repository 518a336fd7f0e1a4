"""`python -m workflow` is the `weir` command."""

from workflow.cli.main import main

if __name__ == "__main__":
    main()
