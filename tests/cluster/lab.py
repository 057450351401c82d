"""A Ray cluster of two nodes, a bucket, an MLflow server and a user's laptop, each on a host of its own."""

import re
import secrets
import socket
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
import psutil

from pipelines import environment
from tests.cluster.hosts import Host, wait_for
from tests.pipelines import project

SERVICES, USER, HEAD = "10.77.0.1", "10.77.0.2", "10.77.0.3"
STORE, MLFLOW = f"http://{SERVICES}:9000", f"http://{SERVICES}:5000"
BUCKET = "lab"


class Lab:
    def __init__(self, base, stack):
        self.base, self.stack, self.hosts = base, stack, []
        self.environment = environment.NO_TELEMETRY | {
            "PATH": project.PATH,
            "LANG": "C.UTF-8",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.services = self._add_host("services")
        self.user = self._add_host("user")
        # Only the user is told where the services are, so the job has to carry that.
        self.user.environment |= {
            "RAY_API_SERVER_ADDRESS": f"http://{HEAD}:8265",
            "MLFLOW_TRACKING_URI": MLFLOW,
            "AWS_ENDPOINT_URL": STORE,
            "AWS_DEFAULT_REGION": "us-east-1",
            "DVC_SITE_CACHE_DIR": f"{base}/tmp/dvc",
        }
        store = self.services.start(sys.executable, str(Path(__file__).with_name("store.py")), SERVICES, "9000")
        self.start_mlflow()
        self.head = self._start_node(
            "head", "--head", f"--dashboard-host={HEAD}", f"--temp-dir={base}/ray", "--disable-usage-stats"
        )
        self.project = project.clone(self.user.folder / "project")
        with project.editing(self.project) as params:
            params["data"]["root"] = f"s3://{BUCKET}/data"
            params["ray"].update(storage=f"s3://{BUCKET}/ioid", workers=2, placement="STRICT_SPREAD")
        self.add_worker()
        self._until_listening(store, 9000)
        self._until_listening(self.mlflow, 5000)
        with self.s3() as s3:
            s3.create_bucket(Bucket=BUCKET)

    def start_mlflow(self):
        self.mlflow = self.services.start(
            *["mlflow", "server", f"--host={SERVICES}", "--workers=1", "--backend-store-uri=sqlite:///mlflow.db"],
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )

    def add_worker(self):
        self.worker = self._start_node(f"worker{len(self.hosts)}", f"--address={HEAD}:6379")

    def cluster(self, *arguments, **variables):
        """Start `python -m cluster` on the laptop."""
        return self.user.start("python", "-m", "cluster", *arguments, within="project", **variables)

    def kill(self, pattern, *nodes):
        """Kill the processes of `nodes` whose command line matches, and give their number."""
        found = [process for node in nodes for process in node.descendants(pattern)]
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return len(found)

    def until_gone(self, text):
        wait_for(lambda: not any(node.descendants(text) for node in (self.head, self.worker)), f"{text} to end")

    def hold(self, pattern):
        """Stall writes to paths that match, and only those."""
        (self.services.folder / "next").write_text(pattern)
        (self.services.folder / "next").replace(self.services.folder / "hold")
        (self.services.folder / "held").write_text("")

    def until_held(self, client):
        pattern, held = (self.services.folder / "hold").read_text(), self.services.folder / "held"
        wait_for(lambda: re.search(pattern, held.read_text()), f"a write to {pattern}", unless_ended=client)

    def writes(self):
        return (self.services.folder / "writes").read_text().split()

    @contextmanager
    def s3(self):
        with self.user.network():
            yield boto3.client("s3", "us-east-1", endpoint_url=STORE, aws_access_key_id="t", aws_secret_access_key="t")

    def keys(self, prefix):
        with self.s3() as s3:
            return [entry["Key"] for entry in s3.list_objects_v2(Bucket=BUCKET, Prefix=prefix).get("Contents", [])]

    def read(self, key):
        with self.s3() as s3:
            return s3.get_object(Bucket=BUCKET, Key=key)["Body"].read()

    def write(self, key, data):
        with self.s3() as s3:
            s3.put_object(Bucket=BUCKET, Key=key, Body=data)

    def _add_host(self, name):
        host = Host(self.base / name, f"10.77.0.{len(self.hosts) + 1}", self.environment)
        self.stack.callback(host.close)
        if self.hosts:
            host.plug_into(self.services)
        else:
            host.become_hub()
        self.hosts.append(host)
        return host

    def _start_node(self, name, *options):
        host = self._add_host(name)
        (host.folder / "home/ray_bootstrap_config.yaml").write_text("{}")
        node = host.start(
            *["ray", "start", "--block", f"--node-ip-address={host.address}", "--num-cpus=2", *options],
            f"--object-store-memory={1 << 30}",
            GLOO_SOCKET_IFNAME="eth0",
            PYTHONUNBUFFERED="1",
            RAY_worker_niceness="0",
            RAY_health_check_period_ms="1000",
            RAY_worker_register_timeout_seconds="600",
            RAY_enable_worker_prestart="0",
            RAY_prestart_worker_first_driver="0",
        )
        node.until("Ray runtime started")
        return node

    def _until_listening(self, server, port):
        def listens():
            with self.user.network(), socket.socket() as probe:
                return probe.connect_ex((SERVICES, port)) == 0

        wait_for(listens, f"port {port}", unless_ended=server)
