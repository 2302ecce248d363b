# Checks an R package's native code with llvmr, and shows the findings in code scanning.
#
# 1. Copy this file into .github/workflows.
# 2. Set the repository variable LLVMR_REPOSITORY to the OWNER/NAME of a public GitHub repository
#    with llvmr's source. LLVMR_REF may name a tag or commit of it.
# 3. Fill in PACKAGE and DEBIAN_PACKAGES below.
name: llvmr

on: [push, pull_request]

permissions:
  actions: read
  contents: read
  security-events: write

env:
  # The package's folder in the repository.
  PACKAGE: .
  # The headers that it needs to compile, such as: libxml2-dev r-cran-rcpp
  DEBIAN_PACKAGES: ""
  LANG: C.UTF-8
  R_LIBS: /opt/llvmr/library
  R_USER_CACHE_DIR: /opt/llvmr/cache

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install git
        env:
          LLVMR_REPOSITORY: ${{ vars.LLVMR_REPOSITORY }}
        run: |
          : "${LLVMR_REPOSITORY:?set this repository variable: see the top of the workflow file}"
          apt-get update -q
          apt-get install -qy --no-install-recommends ca-certificates git zstd

      - uses: actions/checkout@v4

      - name: Get llvmr's source
        uses: actions/checkout@v4
        with:
          repository: ${{ vars.LLVMR_REPOSITORY }}
          ref: ${{ vars.LLVMR_REF }}
          path: .llvmr-source
          persist-credentials: false

      - name: Install what llvmr and the package need
        id: setup
        run: |
          mv .llvmr-source /opt/llvmr-source
          /opt/llvmr-source/tools/setup $DEBIAN_PACKAGES
          commit=$(git -c safe.directory='*' -C /opt/llvmr-source rev-parse HEAD)
          system=$(dpkg-query -W r-base-core 'llvm-*-dev' | cksum | cut -d ' ' -f 1)
          echo "version=$commit-$system" >> "$GITHUB_OUTPUT"

      - name: Restore llvmr
        id: library
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.R_LIBS }}
          key: llvmr-library-${{ steps.setup.outputs.version }}

      - name: Install llvmr
        if: steps.library.outputs.cache-hit != 'true'
        run: |
          mkdir -p "$R_LIBS"
          R CMD INSTALL /opt/llvmr-source

      # A plain cache step would save nothing when there are findings.
      - name: Save llvmr
        if: steps.library.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ${{ env.R_LIBS }}
          key: llvmr-library-${{ steps.setup.outputs.version }}

      - name: Restore the compiled files
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.R_USER_CACHE_DIR }}
          key: llvmr-builds-${{ github.sha }}
          restore-keys: llvmr-builds-

      - name: Check
        id: check
        run: Rscript -e 'llvmr::checkFromShell()' --sarif llvmr.sarif "$PACKAGE"

      - name: Save the compiled files
        if: ${{ !cancelled() && steps.check.outcome != 'skipped' }}
        uses: actions/cache/save@v4
        with:
          path: ${{ env.R_USER_CACHE_DIR }}
          key: llvmr-builds-${{ github.sha }}

      - name: Upload the findings
        if: ${{ !cancelled() && hashFiles('llvmr.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: llvmr.sarif
          category: llvmr
