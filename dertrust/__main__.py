"""`python -m dertrust` is the `dertrust` command."""

import sys

from dertrust.cli.main import main

sys.exit(main())
