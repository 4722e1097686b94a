import sys

from bagmc.cli.cli import main

sys.exit(main())
