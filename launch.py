"""Run sslspec from a checkout. `python launch.py --help` lists the commands."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 14):
        sys.exit("sslspec needs Python 3.14. Install it, then run: make demo")
    from sslspec.cli import main

    main()
