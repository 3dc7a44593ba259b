"""Every file in docs/files.md, and what comes of it when it is missing, empty or cut short.

molecule/faults/tests/test_damage.py damages the Spark's files, and tests/integration/edge/test_damage.py the edge's.
"""

from enum import Enum


class Outcome(Enum):
    RESTORED = "status.yml names it, and the next run leaves it as it was"
    REMADE = "status.yml names it, and the next run writes it again"
    SET_ASIDE = "status.yml names it unless it is missing, and the next run does without it"
    UNNOTICED = "nothing reads it as a record, or its writer puts it right unasked"
    ELSEWHERE = "these hosts do not have it, or it is another program's"


RESTORED, REMADE, SET_ASIDE, UNNOTICED, ELSEWHERE = Outcome

DAMAGES = {
    "missing": lambda path: f"rm '{path}'",
    "empty": lambda path: f"truncate --size 0 '{path}'",
    "cut short": lambda path: f"truncate --size $(( $(stat --dereference --format %s '{path}') / 2 )) '{path}'",
}

STATE, RELEASE, RUN = "/var/lib/sparkedge", "/var/lib/sparkedge/releases/*", "/run/sparkedge"
RECORDS = "/srv/huggingface/hub/models--*/.sparkedge"

# The first pattern that matches a file is its row.
SPARK = {
    "*/.copies/*": ELSEWHERE,  # The test of the copies damages these, and leaves the records whole.
    "*.damaged": UNNOTICED,
    "*.lock": UNNOTICED,
    "/etc/sparkedge/.env": RESTORED,
    "/etc/sparkedge/staged.env": ELSEWHERE,  # only during a change of the key: tests/unit/engine/test_records.py
    "/etc/sparkedge/engines.json": RESTORED,
    "/etc/sparkedge/guard.json": RESTORED,
    "/etc/sparkedge/report.json": RESTORED,
    "/etc/sparkedge/webhook-url": RESTORED,
    f"{STATE}/state.json": RESTORED,
    f"{STATE}/staged.json": RESTORED,
    f"{STATE}/before.json": RESTORED,
    f"{STATE}/deployments.json": RESTORED,
    f"{STATE}/pauses.json": RESTORED,
    f"{STATE}/probation.json": RESTORED,
    f"{STATE}/images.json": RESTORED,
    f"{STATE}/edges.json": RESTORED,
    f"{STATE}/installed.json": RESTORED,
    f"{RELEASE}/release.json": RESTORED,
    f"{RELEASE}/compose.yml": RESTORED,
    f"{RELEASE}/chat_template.jinja": RESTORED,
    f"{RELEASE}/meter.zip": RESTORED,
    f"{RELEASE}/measured.json": RESTORED,
    f"{RELEASE}/gate.json": RESTORED,
    f"{RELEASE}/.env": ELSEWHERE,  # a link to the key
    f"{STATE}/spare-space": UNNOTICED,
    f"{STATE}/usage/*": SET_ASIDE,
    f"{STATE}/starts/*": SET_ASIDE,
    f"{STATE}/failures/*": SET_ASIDE,
    f"{STATE}/incidents/*": SET_ASIDE,
    f"{STATE}/webhook.json": SET_ASIDE,
    f"{RECORDS}/pins.json": SET_ASIDE,
    f"{RECORDS}/*.json": REMADE,
    "/var/cache/sparkedge/extra/*": RESTORED,
    "/var/cache/sparkedge/image-checks/*": SET_ASIDE,
    "/var/cache/sparkedge/compiled/*": ELSEWHERE,  # the engine's own
    "/opt/sparkedge/bin/*": RESTORED,
    "/opt/sparkedge/venv/*/huggingface_hub/__init__.py": UNNOTICED,  # A download makes the environment again.
    "/opt/sparkedge/venv/*": ELSEWHERE,
    "/etc/systemd/system/sparkedge-*": RESTORED,
    "/etc/netplan/60-sparkedge-fabric.yaml": ELSEWHERE,  # checked like the units: tests/unit/engine/test_records.py
    f"{RUN}/engines/*": RESTORED,
    f"{RUN}/guard/armed.json": REMADE,
    f"{RUN}/workloads/*": SET_ASIDE,  # and the guard is told of the engine again
    f"{RUN}/status.json": SET_ASIDE,
    f"{RUN}/switch-*.json": SET_ASIDE,
    f"{RUN}/jobs/*.json": SET_ASIDE,
    f"{RUN}/*": UNNOTICED,
    "/run/sparkedge-lock.json": SET_ASIDE,
}

SITE, IDENTITY = "/etc/nginx/sparkedge", "/var/lib/sparkedge-edge"
GENERATION = "upstreams.conf site.conf site.json clients.conf engine-key.conf options.json keys.json own-http.conf"

EDGE = {
    "/etc/nginx/sites-enabled/zzz-sparkedge.conf": REMADE,
    **{f"{SITE}/*/{name}": REMADE for name in [*GENERATION.split(), "own-server.conf", "router.js", "routes.js"]},
    f"{SITE}/local.pem": REMADE,
    f"{IDENTITY}/keys.json": RESTORED,
    f"{IDENTITY}/api-key": RESTORED,
    f"{IDENTITY}/ca.pem": RESTORED,
    f"{IDENTITY}/ca-with-key.pem": RESTORED,
    f"{IDENTITY}/state.json": RESTORED,
    f"{IDENTITY}/upkeep": RESTORED,
    f"{IDENTITY}/acme-ca.pem": RESTORED,
    f"{IDENTITY}/dns-credentials.ini": ELSEWHERE,  # written and checked with acme-ca.pem
    f"{IDENTITY}/ledger.json": REMADE,
    f"{IDENTITY}/usage/*.*.json": SET_ASIDE,  # An engine, another edge or a backup may bring it back.
    f"{IDENTITY}/spent/*": UNNOTICED,
    **{f"{IDENTITY}/page/{name}": RESTORED for name in ("index.html", "page.css", "page.js")},
    f"{IDENTITY}/cards/*": UNNOTICED,
    "/etc/systemd/system/sparkedge-edge-*": RESTORED,
    "/etc/systemd/system/*certbot*.service.d/sparkedge.conf": RESTORED,
    "/etc/letsencrypt/renewal-hooks/deploy/sparkedge-reload-nginx": RESTORED,
    "/etc/letsencrypt/live/*/fullchain.pem": REMADE,
    "/etc/letsencrypt/live/*/privkey.pem": REMADE,
    "/etc/letsencrypt/*": ELSEWHERE,
    "/var/log/nginx/sparkedge.access.log": UNNOTICED,
    "/var/log/nginx/sparkedge.error.log": UNNOTICED,
}
