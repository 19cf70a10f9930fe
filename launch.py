"""Run sslspec from a checkout. `python launch.py --help` lists the commands."""

from sslspec.cli import main

if __name__ == "__main__":
    main()
