name: dwarfcov
description: Measures debug-info coverage, compares it with the base, reports and gates.

inputs:
  build-dir:
    description: The directory of compile_commands.json. Other settings come from dwarfcov.toml.
    default: build
  binary:
    description: Files that the build has made, one on each line, to gate on instead of compiling.
    default: ""
  series:
    description: Keeps this job's results apart. With a server, give each job of a matrix its own.
    default: ""
  server:
    description: The server's HOST:PORT. Without it, results stay in a database in the Actions cache.
    default: ""
  server-token:
    description: A token with the submit scope, if the server asks for one.
    default: ""
  tarball:
    description: The URL of a release's tarball. Without it or a command, the action builds its own, which needs Debian.
    default: ""
  tarball-sha256:
    description: That tarball's checksum.
    default: ""
  command:
    description: An installed dwarfcov, instead of a tarball.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  token:
    description: For the comment, with write access to pull requests.
    default: ${{ github.token }}

outputs:
  reports:
    description: The directory of report.md, .html, .json and .sarif, junit.xml and badge.svg.
    value: ${{ runner.temp }}/dwarfcov/reports

runs:
  using: composite
  steps:
    # A key cannot hold a comma, so it has a digest of what tells this job from the others.
    - id: matrix
      shell: bash
      run: echo "digest=$(sha256sum <<<"$JOB" | cut -c1-16)" >>"$GITHUB_OUTPUT"
      env:
        JOB: ${{ github.workflow }} ${{ toJSON(matrix) }} ${{ inputs.build-dir }} ${{ inputs.series }}
    - uses: actions/cache/restore@v4
      if: inputs.server == ''
      with:
        path: ${{ runner.temp }}/dwarfcov/store
        key: dwarfcov-${{ github.job }}-${{ steps.matrix.outputs.digest }}-${{ github.sha }}-${{ github.run_attempt }}
        restore-keys: dwarfcov-${{ github.job }}-${{ steps.matrix.outputs.digest }}-
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/step.sh"'
      env:
        INPUT_BUILD_DIR: ${{ inputs.build-dir }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_SERIES: ${{ inputs.series }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_SERVER_TOKEN: ${{ inputs.server-token }}
        INPUT_TARBALL: ${{ inputs.tarball }}
        INPUT_TARBALL_SHA256: ${{ inputs.tarball-sha256 }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
    # Also after a failed gate: the next commit needs this one as its base.
    - uses: actions/cache/save@v4
      if: always() && inputs.server == '' && !startsWith(github.event_name, 'pull_request')
      with:
        path: ${{ runner.temp }}/dwarfcov/store
        key: dwarfcov-${{ github.job }}-${{ steps.matrix.outputs.digest }}-${{ github.sha }}-${{ github.run_attempt }}
