"""Job ids, and jobs as a job cache describes them."""

from __future__ import annotations

import datetime
from typing import Any


def gen_jid(opts: Any = None) -> str:
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%d%H%M%S%f}"


def is_jid(jid: object) -> bool:
    return isinstance(jid, str) and jid[:20].isdigit() and (len(jid) == 20 or (len(jid) > 21 and jid[20] == "_"))


def jid_to_time(jid: object) -> str:
    if not is_jid(str(jid)):
        return ""
    return f"{datetime.datetime.strptime(str(jid)[:20], '%Y%m%d%H%M%S%f'):%Y, %b %d %H:%M:%S.%f}"


def format_job_instance(job: dict[str, Any]) -> dict[str, Any]:
    arguments = list(job.get("arg") or ())
    keywords = [each for each in arguments if isinstance(each, dict) and each.get("__kwarg__")]
    metadata = [each["metadata"] for each in (job, job.get("kwargs") or {}, *keywords) if "metadata" in each]
    return {
        "Function": job.get("fun", "unknown-function"),
        "Arguments": arguments,
        "Target": job.get("tgt", "unknown-target"),
        "Target-type": job.get("tgt_type", "list"),
        "User": job.get("user", "root"),
        **({"Metadata": metadata[0]} if metadata else {}),
    }


def format_jid_instance(jid: str, job: dict[str, Any]) -> dict[str, Any]:
    return {**format_job_instance(job), "StartTime": jid_to_time(jid)}


def format_jid_instance_ext(jid: str, job: dict[str, Any]) -> dict[str, Any]:
    return {**format_jid_instance(jid, job), "JID": jid}
