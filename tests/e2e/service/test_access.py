"""Every call and route against every role, and what tokens can and cannot reach."""

import hashlib
import json
import re
from itertools import count
from types import SimpleNamespace

import grpc
import pytest

from harness import ROOT, Dwarfcov
from serving import Run, Server, admin_api, api, bearer, fetch, refusal, worker_api
from sources import function
from team import Team, query, units

# Each role's scope and project. "secret" and "other" are private projects, and "open" is public.
ROLES = {f"{scope}@{project or 'all'}": (scope, project)
         for scope in ("read", "submit", "worker", "admin") for project in ("secret", "other", "")}
STRANGERS = ["anonymous", "revoked", "forged"]


def holders(*scopes, on):
    return {role for role, (scope, project) in ROLES.items()
            if scope in (*scopes, "admin") and project in (*on, "")}


ANYONE = {*ROLES, "anonymous"}
ANYWHERE = ["secret", "other"]


def readers(project):
    return ANYONE if project == "open" else holders("read", "submit", on=[project])


def make_token(dwarfcov, scope, project, *where):
    where = where or ["--db", dwarfcov.home / "server.db"]
    reach = ["--project", project] if project else ["--all-projects"]
    return dwarfcov("token", "create", "--scope", scope, *reach, *where).stdout.strip()


def source_of(project):
    return f"// {project}\n{function('f')}"


def digest_of(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Each project has a complete run, and one that waits for a worker."""
    dwarfcov = Dwarfcov(tmp_path_factory.mktemp("access"))
    tokens = {"revoked": make_token(dwarfcov, "admin", ""), "forged": "dwc_" + "0" * 64,
              "anonymous": None}
    tokens |= {role: make_token(dwarfcov, *rights) for role, rights in ROLES.items()}
    team = Team(dwarfcov, lambda *arguments: Server(dwarfcov, *arguments))
    team.start_broker()
    server = team.start_server("--http", "127.0.0.1:0", "--log-level", "debug")
    try:
        root = tokens["admin@all"]
        dwarfcov.env["DWARFCOV_TOKEN"] = root
        dwarfcov("token", "revoke", "1", "--server", server.address)
        worker = team.start_worker("--log-level", "debug", env={
            "DWARFCOV_TOKEN": tokens["worker@all"]})
        projects = ["secret", "other", "open"]
        done = {name: server.submit({"a.c": source_of(name)}, root, project=name,
                                    audits=["explain"]) for name in projects}
        worker.process.terminate()
        worker.process.wait()
        waiting = {name: server.submit({"b.c": source_of(name)}, root, project=name, commit="c2",
                                       wait=False) for name in projects}
        dwarfcov("visibility", "open", "public", "--server", server.address)
        yield SimpleNamespace(dwarfcov=dwarfcov, server=server, tokens=tokens, done=done,
                              waiting=waiting, worker=worker)
    finally:
        server.stop()
        team.end()


def readings(site, project):
    """The calls that read one project, with a request for each way to name it."""
    done = site.done[project]
    selectors = [{"run_id": done.id}, {"project": project, "commit": "c1"}]
    public = {"run_id": site.done["open"].id}
    return {
        "GetReport": selectors,
        "ExportRun": selectors,
        "WatchRun": [{"run_id": done.id}],
        "ListBranches": [{"project": project}],
        "ListRuns": [{"project": project}, {"project": project, "running_only": True}],
        "GetTrend": [{"project": project}],
        "GetSource": [{"run": run, "path": "a.c"} for run in selectors],
        "ListFindings": [{"run": run, "audit": "explain"} for run in selectors],
        **{name: [{"run": run} for run in selectors]
           for name in ("ListUnits", "ListFiles", "ListFunctions", "ListVariables")},
        "Compare": [sides for run in selectors
                    for sides in ({"base": run, "head": public}, {"base": public, "head": run})],
        "FindBase": [{"start": {"project": project, "series": done.series, "commit": "c1"}}],
    }


def rules(site, project):
    """For each call: who may make it about `project`, and its requests."""
    ticket = site.server.ticket(site.waiting[project].id)
    job = {"worker": "w", "job": ticket}
    digest = digest_of(source_of(project))
    origin = {"project": project, "commit": {"id": "c3"}, "series": "apart"}
    spare, unused = (
        site.server.admin.CreateToken(admin_api.Token(project=project, scopes=["read"]),
                                      metadata=bearer(site.tokens["admin@all"])).token
        for _ in range(2))
    submitters, workers = holders("submit", on=[project]), holders("worker", on=[project])
    admins = holders(on=[project])
    return {
        **{name: (readers(project), each) for name, each in readings(site, project).items()},
        "ListProjects": (ANYONE, [{}]),
        "GetStatus": (ANYONE, [{}]),
        "GetToolchain": (holders("read", "submit", on=ANYWHERE), [{}]),
        "GetMetrics": (holders("read", "submit", on=[]), [{}]),
        "Submit": (submitters, [{"origin": origin, "variants": ["stock"], "audits": ["explain"],
                                 "sources": {"files": [{"path": "a.c", "digest": digest}]}}]),
        "UploadBlobs": (submitters, [{"project": project, "digest": digest_of("")}]),
        "Record": (submitters, [{"origin": origin, "setup": site.done[project].setup,
                                 "units": [{"path": "x", "report_digest": digest_of("")}]}]),
        "FindMissingBlobs": (submitters, [{"project": project, "digests": [digest]}]),
        "CancelRun": (submitters, [{"run_id": site.done[project].id}]),
        "CreateToken": (admins, [{"project": project, "scopes": ["admin"]}]),
        "ListTokens": (holders(on=ANYWHERE), [{}]),
        "ConfirmToken": (admins, [{"id": unused.id}]),
        "RevokeToken": (admins, [{"id": spare.id}]),
        "SetVisibility": (admins, [{"project": project, "is_public": project == "open"}]),
        "Expire": (admins, [{"project": project, "keep_detail_days": 30}]),
        "Delete": (admins, [{"project": project, "whole_project": True},
                            {"run_id": site.done[project].id}]),
        "Rename": (admins, [{"project": project, "branch": "main", "new_name": "renamed"}]),
        "Heartbeat": (workers, [{"worker": "w", "held": [ticket]}]),
        "TakeJob": (workers, [job]),
        "FetchBlobs": (workers, [{"job": ticket, "digests": [digest]}]),
        "ReleaseJob": (workers, [job]),
        "FinishJob": (workers, [{"job": ticket}]),
    }


METHODS = {method.name: method for module in (api, admin_api, worker_api)
           for service in module.DESCRIPTOR.services_by_name.values() for method in service.methods}


def invoke(site, name, fields, role):
    stub, = [stub for stub in (site.server.stub, site.server.admin, site.server.workers)
             if hasattr(stub, name)]
    request = METHODS[name].input_type._concrete_class(**fields)
    response = getattr(stub, name)(
        iter([request]) if name in ("UploadBlobs", "FinishJob") else request,
        metadata=bearer(site.tokens[role]), timeout=60)
    return list(response) if isinstance(response, grpc.Call) else response


def outcome(*arguments):
    try:
        invoke(*arguments)
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


@pytest.mark.parametrize("project", ["secret", "open"])
def test_every_call_against_every_role(site, project):
    table = rules(site, project)
    assert set(table) == set(METHODS)
    for name, (allowed, requests) in table.items():
        # These get past the check of access and then fail, which leaves all for the next role.
        fine = {"FinishJob": "INVALID_ARGUMENT", "Delete": "FAILED_PRECONDITION",
                "Rename": "FAILED_PRECONDITION"}.get(name, "OK")
        expected = {role: fine if role in allowed
                    else "UNAUTHENTICATED" if role in STRANGERS else "PERMISSION_DENIED"
                    for role in site.tokens}
        for fields in requests:
            seen = {role: outcome(site, name, fields, role) for role in site.tokens}
            assert seen == expected, name


def flattened(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, "true" if value is True else value


@pytest.mark.parametrize("project", ["secret", "open"])
def test_every_route_against_every_role(site, project):
    calls = rules(site, project)
    routes = re.findall(r'\{"(/[^"]*)", (file|call)', (ROOT / "server/http/routes.cpp").read_text())
    assert len(routes) > 20
    others = {"/badge.svg": "GetReport", "/readyz": "GetStatus", "/metrics": "GetMetrics"}
    for path, kind in routes:
        allowed, requests = (site.tokens, [{}]) if kind == "file" else calls[
            others.get(path) or path.removeprefix("/api/v1/")]
        expected = {role: 200 if role in allowed else 401 if role in STRANGERS else 403
                    for role in site.tokens}
        for fields in requests:
            assert {role: fetch(site.server, path, list(flattened(fields)),
                                **dict(bearer(token))).status
                    for role, token in site.tokens.items()} == expected, path


@pytest.mark.parametrize("role, visible", [
    ("anonymous", {"open"}), ("worker@all", {"open"}), ("read@other", {"open", "other"}),
    ("admin@secret", {"open", "secret"}), ("read@all", {"open", "other", "secret"})])
def test_listings_hold_only_what_the_caller_may_read(site, role, visible):
    assert {row.name for row in invoke(site, "ListProjects", {}, role).projects} == visible
    running = invoke(site, "ListRuns", {"running_only": True}, role).runs
    assert {run.project for run in running} == visible
    assert invoke(site, "GetStatus", {}, role).HasField("load") == (role == "read@all")


def test_a_refusal_does_not_tell_whether_a_project_exists(site):
    for role in ("anonymous", "read@other"):
        real, imagined = [refusal(invoke, site, "GetTrend", {"project": name}, role)
                          for name in ("secret", "nothing")]
        assert real == (imagined[0], imagined[1].replace("nothing", "secret"))


def test_a_page_token_gives_no_access(site):
    def page(project, token=""):
        return {"run": {"run_id": site.done[project].id}, "page": {"size": 1, "token": token}}
    token = invoke(site, "ListVariables", page("secret"), "read@all").next_page_token
    assert outcome(site, "ListVariables", page("other", token), "read@other") == "PERMISSION_DENIED"


def test_a_digest_gives_no_access_to_another_projects_file(site):
    digest = digest_of(source_of("secret"))
    origin = {"project": "other", "commit": {"id": "theft"}, "series": "s"}
    wanted = {"project": "other", "digests": [digest]}
    assert invoke(site, "FindMissingBlobs", wanted, "admin@other").digests == [digest]
    for name, fields in [
            ("Submit", {"sources": {"files": [{"path": "a.c", "digest": digest}]}}),
            ("Submit", {"sources_digest": digest}),
            ("Record", {"setup": site.done["other"].setup,
                        "units": [{"path": "a", "report_digest": digest}]})]:
        assert outcome(site, name, {"origin": origin, **fields},
                       "admin@other") == "FAILED_PRECONDITION"
    own_job = {"job": site.server.ticket(site.waiting["other"].id), "digests": [digest]}
    assert outcome(site, "FetchBlobs", own_job, "worker@other") == "PERMISSION_DENIED"


def test_a_projects_admin_stays_within_it(site):
    assert outcome(site, "CreateToken", {"scopes": ["read"]}, "admin@other") == "PERMISSION_DENIED"
    assert outcome(site, "Expire", {"keep_detail_days": 0}, "admin@other") == "PERMISSION_DENIED"
    listed = invoke(site, "ListTokens", {}, "admin@other").tokens
    assert {token.project for token in listed} == {"other"}


def test_no_token_is_stored_logged_or_listed(site):
    for role in site.tokens:
        outcome(site, "GetTrend", {"project": "secret"}, role)
    listing = site.dwarfcov("token", "list", "--server", site.server.address).stdout
    assert "worker" in listing
    files = [site.server.log, site.worker.log, *site.dwarfcov.home.glob("server.db*")]
    everything = listing.encode() + b"".join(path.read_bytes() for path in files)
    for token in filter(None, site.tokens.values()):
        assert token[4:].encode() not in everything
    stored = query(site.server.db, "SELECT digest FROM tokens")
    assert (digest_of(site.tokens["read@all"]),) in stored


def test_a_projects_worker_compiles_for_it_alone(dwarfcov, team):
    root, own = make_token(dwarfcov, "admin", ""), make_token(dwarfcov, "worker", "mine")
    server = team.start_server()
    team.start_worker(env={"DWARFCOV_TOKEN": own})
    theirs = server.submit(units(1), root, project="theirs", wait=False)
    assert server.submit(units(1), root, project="mine").state == Run.STATE_COMPLETE
    theirs = server.stub.GetReport(api.RunSelector(run_id=theirs.id), metadata=bearer(root))
    assert theirs.progress.finished == 0 and "no worker" in theirs.hold_up


def test_revoking_stops_a_worker_and_a_watch(dwarfcov, team):
    token = make_token(dwarfcov, "worker,submit", "")
    server = team.start_server("--toolchain", "gcc")
    worker = team.start_worker(env={"DWARFCOV_TOKEN": token})
    run = server.submit(units(1), token, toolchain="gcc", wait=False)
    watch = server.stub.WatchRun(api.RunRequest(run_id=run.id), metadata=bearer(token), timeout=60)
    next(watch)
    dwarfcov("token", "revoke", "1", "--db", server.db)
    assert refusal(list, watch) == ("UNAUTHENTICATED", "token 1 was revoked")
    assert worker.process.wait(60) == 2 and "revoked" in worker.log.read_text()
    # Revoking the last token must not open the server.
    assert refusal(server.submit, units(1))[0] == "UNAUTHENTICATED"


def test_a_server_without_tokens_is_administered_only_through_its_file(dwarfcov, server):
    error = dwarfcov("token", "create", "--scope", "admin", "--all-projects",
                     "--server", server.address, code=2).stderr
    assert "with --db" in error
    server.submit(units(1))
    make_token(dwarfcov, "read", "demo")
    assert "DWARFCOV_TOKEN" in dwarfcov("show", "--project", "demo", "--server", server.address,
                                        code=2).stderr


def test_a_token_file_as_people_save_it(dwarfcov, serve):
    token = make_token(dwarfcov, "admin", "")
    where = ["token", "list", "--format", "json", "--server", serve().address, "--token-file"]
    for text in (token, f"\ufeff{token}\r\n", f"\n  {token} \n\n"):
        listed = json.loads(dwarfcov(*where, dwarfcov.write("my token", text)).stdout)
        assert listed["tokens"][0]["scopes"] == ["admin"]
    assert token not in dwarfcov(*where, token, code=2).stderr
    for number, text in zip(count(), ("", token[:-1], token.encode("utf-16"), f"TOKEN={token}")):
        error = dwarfcov(*where, dwarfcov.write(f"bad{number}", text), code=2).stderr
        assert f"bad{number} does not hold a token" in error and token[4:20] not in error


@pytest.mark.parametrize("arguments, message", [
    (["create", "--scope", "read"], "--project NAME or --all-projects"),
    (["create", "--all-projects"], "needs a scope"),
    (["create", "--all-projects", "--scope", "write"], "'write' is not a scope"),
    (["revoke", "seven"], "takes a token's number"),
    (["list", "--project", "p"], "only create takes"),
    (["revoke", "7"], "there is no token 7"),
])
def test_bad_usage_of_token(dwarfcov, arguments, message):
    make_token(dwarfcov, "read", "", "--db", "x.db")
    assert message in dwarfcov("token", *arguments, "--db", "x.db", code=2).stderr
    assert len(dwarfcov.json("token", "list", "--db", "x.db")["tokens"]) == 1


@pytest.mark.parametrize("option", ["--listen", "--http"])
def test_listening_beyond_loopback_must_be_made_safe_or_asked_for(dwarfcov, option):
    command = ["serve", "--db", dwarfcov.home / "server.db", option, "0.0.0.0:0"]
    assert "--allow-unauthenticated" in dwarfcov(*command, code=2).stderr
    make_token(dwarfcov, "read", "")
    assert "--allow-plaintext" in dwarfcov(*command, code=2).stderr
