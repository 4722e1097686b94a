import sys

from bagmc.launch.cli import main

sys.exit(main())
