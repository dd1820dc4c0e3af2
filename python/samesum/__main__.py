"""``python -m samesum``."""

from samesum._command.main import main

if __name__ == "__main__":
    raise SystemExit(main())
