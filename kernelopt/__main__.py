"""`python -m kernelopt` is the `kernelopt` command."""

from kernelopt.cli import main

if __name__ == "__main__":
    main()
