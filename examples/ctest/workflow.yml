# For .github/workflows/. In a project of your own, give pip the path or git URL of fakeperf.
name: tests
on: [push, pull_request]
jobs:
  profiler:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .
      - run: cmake -S examples/ctest -B build/ctest && cmake --build build/ctest
      - run: ctest --test-dir build/ctest
