import sys

from bagmc.cli.main import main

sys.exit(main())
