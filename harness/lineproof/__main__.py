"""``python -m lineproof``."""

from lineproof.cli import main

raise SystemExit(main())
