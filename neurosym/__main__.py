"""`python -m neurosym`."""

from neurosym.cli.main import main

if __name__ == "__main__":
    main()
