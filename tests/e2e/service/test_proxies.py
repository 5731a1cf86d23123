"""What stands between a client and its results: nginx, and brokers of several kinds."""

import base64
import random
import socket

import pytest

from harness import TIMEOUT, count
from serving import Run, api, wait_for
from sources import function
from team import Process, make_certificate


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_large_upload_passes_nginx_with_its_defaults(dwarfcov, server, team):
    port, home = free_port(), dwarfcov.home
    folders = "".join(f"{kind}_temp_path {home};"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = dwarfcov.write("../nginx.conf", f"""daemon off; master_process off; pid {home}/pid;
        events {{}} http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port} http2;
        location / {{ grpc_pass grpc://{server.address}; }} }} }}""")
    team.processes.append(Process(home, ["/usr/sbin/nginx", "-e", "stderr", "-c", settings]))
    wait_for(lambda: accepts(port))
    for name, size in {"large": 2_500_000, **{f"small{n}": 200_000 for n in range(8)}}.items():
        noise = base64.encodebytes(random.Random(name).randbytes(size)).decode()
        dwarfcov.write(f"{name}.c", f"/*{noise}*/\n{function(name)}")
    result = dwarfcov.json("measure", *dwarfcov.cwd.glob("*.c"), "--variants", "stock",
                           "--server", f"127.0.0.1:{port}")
    assert count(result, "stock", "variables") == 27


def test_a_run_that_waits_is_sent_again_before_a_proxy_would_hang_up(team):
    server = team.start_server()
    waiting = server.submit({"a.c": function("f")}, wait=False)
    updates = server.stub.WatchRun(api.RunRequest(run_id=waiting.id), timeout=min(TIMEOUT, 55))
    previous = next(updates)
    while (update := next(updates)) != previous:
        previous = update
    assert update.state == Run.STATE_RUNNING
    updates.cancel()


TLS = 'tls {{ cert_file: "{pem}", key_file: "{key}", ca_file: "{pem}" {more} }}\n'
PASSWORD = 'authorization {{ user: u, password: "a/b+c,@" }}'


@pytest.mark.parametrize("settings, url, options, works", [
    (PASSWORD, "nats://u:a%2Fb%2Bc%2C%40@{place}", [], True),
    (PASSWORD, "nats://u:a/b+c,@@{place}", [], True),
    (PASSWORD, "nats://u:other@{place}", [], False),
    ('authorization {{ token: "t/1" }}', "nats://t%2F1@{place}", [], True),
    ("", "nats://127.0.0.1:{closed}, {place}", [], True),
    (TLS + "allow_non_tls: true", "tls://{place}", ["--nats-ca", "server.pem"], True),
    (TLS + "allow_non_tls: true", "tls://{place}", ["--nats-ca", "stranger.pem"], False),
    (TLS.replace("{more}", ", verify: true"), "tls://{place}",
     ["--nats-ca", "server.pem", "--nats-cert", "server.pem", "--nats-key", "server.key"], True),
    (TLS.replace("{more}", ", verify: true"), "tls://{place}", ["--nats-ca", "server.pem"], False),
])
def test_brokers_as_nats_s_own_clients_reach_them(dwarfcov, team, settings, url, options, works):
    pem, key = make_certificate(dwarfcov.cwd)
    make_certificate(dwarfcov.cwd, "stranger")
    team.start_broker("-c", dwarfcov.write("nats.conf", settings.format(pem=pem, key=key, more="")))
    url = url.format(place=f"localhost:{team.broker.port}", closed=free_port())
    checks = dwarfcov.json("doctor", "--nats", url, *options, code=None)["checks"]
    broker, = (check for check in checks if check["subject"] == "broker")
    assert broker["passed"] == works and "a/b" not in broker["finding"]
