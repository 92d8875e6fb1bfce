name: Newest releases

# Red means that a release beyond our bounds breaks a notebook. Students are not affected.
# Green means that the bounds in pyproject.toml and environment.yml can be raised.
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  notebooks:
    strategy:
      fail-fast: false
      matrix:
        # Without the flag: the newest releases within the bounds, which a new student gets.
        flag: ["", "--newest"]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python .ci/student_install.py ${{ matrix.flag }}
      - run: python course.py test --nbval-kernel-name student notebooks exercises/solutions
      - run: python course.py test --nbval-kernel-name student -m "slow or exhaustive" tests/released
