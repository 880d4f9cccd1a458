import sys

from fakeperf.cli import main

sys.exit(main())
