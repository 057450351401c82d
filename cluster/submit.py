"""Sending the project to a cluster as a Ray job, and following it to its end."""

import asyncio
import os
import shlex
import sys
import time
from collections.abc import Sequence

from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from ioid.errors import InputError
from pipelines import environment, tracking

EXCLUDES = [".git", ".venv", "__pycache__"]


class Cluster:
    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise InputError(f"{address} is not the address of Ray's job server, which is like http://127.0.0.1:8265")
        # Ray prefers this variable, and then RAY_ADDRESS, to the address that it is given.
        self.address = os.environ["RAY_API_SERVER_ADDRESS"] = address
        try:
            self.client = JobSubmissionClient(address)
        except (OSError, RuntimeError, AuthenticationError) as error:
            raise InputError(f"cannot use the Ray cluster at {address}: {error}") from None

    def submit(self, module: str, arguments: Sequence[str], variables: Sequence[str]) -> str:
        """Run `module` in a copy of the files that git does not ignore, with this shell's `variables`."""
        if unset := [name for name in variables if name not in os.environ]:
            raise InputError(f"--env {unset[0]}: no such variable is set")
        own = {name: os.environ[name] for name in variables} | {"IOID_GIT_COMMIT": tracking.git_commit()}
        # Ray leaves out the same by default, but with a warning.
        os.environ["RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES"] = ""
        try:
            job = self.client.submit_job(
                entrypoint=shlex.join(["python", "-m", module, *arguments]),
                runtime_env={"working_dir": ".", "excludes": EXCLUDES, "env_vars": environment.for_workers() | own},
            )
        except (OSError, RuntimeError, ValueError, AuthenticationError) as error:
            raise InputError(f"the Ray cluster at {self.address} did not take the job: {error}") from None
        print(f"submitted {job}", flush=True)
        return job

    def follow(self, job: str) -> bool:
        """Print the job's log as it grows, and say whether it succeeded."""
        hint = f"It may still be running: `ray job logs -f {job}` follows it, and `ray job stop {job}` ends it"
        try:
            asyncio.run(self._print_log(job))
            while not (info := self.client.get_job_info(job)).status.is_terminal():
                time.sleep(1)
        except KeyboardInterrupt:
            raise InputError(f"stopped following the job. {hint}") from None
        except Exception as error:
            raise InputError(f"lost touch with the job: {error}. {hint}") from None
        if info.status != JobStatus.SUCCEEDED:
            # The rest of Ray's message repeats the log.
            reason = (info.message or "").partition(", last available logs")[0]
            print(f"{job} {info.status.lower()}: {reason}", file=sys.stderr)
        return info.status == JobStatus.SUCCEEDED

    async def _print_log(self, job: str) -> None:
        async for lines in self.client.tail_job_logs(job):
            print(lines, end="", flush=True)
