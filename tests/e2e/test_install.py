"""The package and `cmake --install`, used by an ordinary user who cannot see the checkout."""

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

from harness import BUILD, ROOT, run


@pytest.fixture(scope="module")
def scratch():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def package(scratch):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch / "cpack",
        "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
    deb, = (scratch / "cpack").glob("dwarfcov_*.deb")
    return deb


@pytest.fixture(scope="module")
def unpacked(scratch, package):
    run("dpkg-deb", "--extract", package, scratch / "root")
    return scratch / "root/usr"


@pytest.fixture(scope="module")
def installed(scratch):
    run("cmake", "--install", BUILD, "--prefix", scratch / "my prefix")
    return scratch / "my prefix"


@pytest.mark.parametrize("source", ["unpacked", "installed"])
def test_the_main_job_runs_without_the_checkout(request, scratch, source):
    prefix, home = request.getfixturevalue(source), scratch / f"home-{source}"
    shutil.copytree(prefix / "share/doc/dwarfcov/examples/ledger", home)
    home.chmod(0o777)
    as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)

    def dwarfcov(*arguments):
        return run("bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT, *as_user, "dwarfcov",
                   *arguments, cwd=home,
                   env={"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin"}).stdout

    assert "FAILED" not in dwarfcov("doctor")
    result = json.loads(dwarfcov("measure", "ledger.c", "rates.c", "--format", "json"))
    covered = {variant["name"]: int(variant["totals"]["covered_bytes"])
               for variant in result["variants"]}
    assert covered["off"] < covered["propagate"] < covered["backup"]
    assert "ledger.c" in dwarfcov("show")
    assert dwarfcov("plugin-path").startswith(f"{prefix}/lib/dwarfcov/")
    assert (home / ".local/share/dwarfcov/dwarfcov.db").stat().st_uid != 0


def test_verify_finds_the_plugin_as_the_only_process_of_a_container(dwarfcov, installed):
    """The installation is a mount of its own there, as a volume is."""
    volume = dwarfcov.home / "volume"
    volume.mkdir()
    shutil.copy(ROOT / "tests/cases/values/dead-bits.c", dwarfcov.cwd)
    assert "Wrong under stock" in run(
        "unshare", "--map-root-user", "--mount", "sh", "-ec",
        'mount --bind "$0" "$1"; exec "$1/bin/dwarfcov" verify dead-bits.c --variants best',
        installed, volume, cwd=dwarfcov.cwd, env=dwarfcov.env).stdout


def test_the_package_depends_on_every_library_that_it_links(package, unpacked):
    depends = {entry.split()[0] for entry in run("dpkg-deb", "-f", package, "Depends").stdout
               .split(",")}
    libraries = {name for program in [unpacked / "bin/dwarfcov", *unpacked.glob("lib/dwarfcov/*")]
                 if program.is_file()
                 for name in re.findall(r"NEEDED +(\S+)", run("objdump", "-p", program).stdout)}
    owners = {line.split(":")[0] for line in run(
        "dpkg-query", "--search", *[f"*/lib/x86_64-linux-gnu/{name}" for name in libraries]
    ).stdout.splitlines()}
    assert depends == owners | {"bubblewrap", "clang-22", "git"}


def test_lintian_accepts_the_maintainer_and_the_changelog(package):
    checks = ("fields/maintainer", "fields/mail-address", "debian/changelog")
    assert run("lintian", "--fail-on", "error,warning", "--check-part", ",".join(checks),
               package).stdout == ""


def commands(dwarfcov):
    names = re.findall(r"^  (\w[\w-]*) ", dwarfcov("--help").stdout, re.M)
    assert {"measure", "worker"} <= set(names)
    return names


def test_the_protos_compile_and_the_manual_has_every_command(dwarfcov, unpacked):
    include = unpacked / "include"
    run("protoc", "-I", include, "-o", "/dev/null", include / "dwarfcov/v1/service.proto",
        include / "dwarfcov/v1/admin.proto")
    manual = run("man", "--warnings", "--local-file", unpacked / "share/man/man1/dwarfcov.1.gz",
                 env={**os.environ, "MANWIDTH": "200"})
    assert manual.stderr == "" and "--keep-sources" in manual.stdout
    assert set(commands(dwarfcov)) <= {line.strip() for line in manual.stdout.splitlines()}


@pytest.mark.parametrize("line, offered", [
    ("dwarfcov wo", "worker"), ("dwarfcov serve --keep-s", "--keep-sources"),
    ("dwarfcov show --format js", "json"), ("dwarfcov token rev", "revoke")])
def test_completion(unpacked, tmp_path, line, offered):
    share = unpacked / "share"
    bash = (f"source {share}/bash-completion/completions/dwarfcov; COMP_WORDS=({line});"
            f' COMP_CWORD={line.count(" ")}; _dwarfcov; echo "${{COMPREPLY[@]}}"')
    assert run("bash", "-c", bash).stdout.split() == [offered]
    fish = f"source {share}/fish/vendor_completions.d/dwarfcov.fish; complete -C '{line}'"
    assert run("fish", "--no-config", "-c", fish, cwd=tmp_path,
               env={"HOME": str(tmp_path), "PATH": f"{unpacked}/bin:/usr/bin"}
               ).stdout.split()[0] == offered
    # zsh completes only at a terminal.
    zsh = f"""zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'fpath+={share}/zsh/vendor-completions; autoload compinit; compinit -u -D'
        zpty -w shell 'dwarfcov() print -r -- "<$*>"'
        zpty -w shell $'{line}\\t'
        zpty -w shell exit
        zpty -r shell"""
    assert f"{offered}>" in run("zsh", "-f", "-c", zsh, cwd=tmp_path).stdout


def test_systemd_accepts_the_units(unpacked, tmp_path):
    for unit in (unpacked / "lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("=/usr/", f"={unpacked}/"))
    units = list(tmp_path.iterdir())
    assert len(units) == 2
    assert run("systemd-analyze", "verify", "--man=no", *units).stderr == ""


def test_the_recipes_use_options_that_exist(dwarfcov):
    deploy = ROOT / "deploy"
    lines = [service["command"] for name, service
             in yaml.safe_load((deploy / "compose.yaml").read_text())["services"].items()
             if name != "broker"]
    lines += [next(yaml.safe_load_all((deploy / "kubernetes" / name).read_text()))
              ["spec"]["template"]["spec"]["containers"][0]["args"]
              for name in ("server.yaml", "workers.yaml")]
    lines += [shlex.split(re.search(r"ExecStart=\S+ (.*)", unit.read_text())[1])
              for unit in deploy.glob("systemd/*.service")]
    assert len(lines) == 6
    for line in lines:
        # This is checked after parsing, and before anything listens or connects.
        assert "--time-limit must be" in dwarfcov(
            *line, "--time-limit", "0", code=2,
            env={"DWARFCOV_SERVER": "127.0.0.1:0", "DWARFCOV_NATS": "127.0.0.1:0"}).stderr
