"""`adpipe check`: whether a run could work, here and on each kind of node."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from adpipe.encoders import with_upstreams
from adpipe.errors import AdpipeError
from adpipe.pipelines import check_machine as machine
from adpipe.pipelines.check_machine import Finding, Unfit, finding
from adpipe.pipelines.extract import default_features
from adpipe.pipelines.settle import settle
from adpipe.privacy import quiet_settings
from adpipe.runners.cluster import connected, has_cluster
from adpipe.runners.machine import has_driver, require_card, usable_cores
from adpipe.runners.nodes import Node, on_each_kind
from adpipe.runners.ray_data import cpu_encoders
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages.keys import keys_of
from adpipe.stages.plan import Listing
from adpipe.store.listings import without_patience
from adpipe.store.location import TEMPORARY_SUFFIX, Listed, Location
from adpipe.tasks.tables import open_tables

_MAY_READ = (
    "Check the path, the AWS_* settings, and that s3:ListBucket and s3:GetObject are allowed"
)
_MAY_WRITE = "Check the path, the AWS_* settings, and the permissions that deploy/roles.yaml lists"
_SHARE = "On a cluster, give paths that every node can reach, such as s3:// ones"


@dataclass
class Survey:
    """What the driver has found, for the nodes to compare with."""

    settings: Settings
    features: list[str]
    versions: dict[str, str] = field(default_factory=machine.installed)
    video: Listed | None = None
    downloads: list[int] = field(default_factory=list)  # the largest first
    witness: Location | None = None  # a file that the driver keeps in the store meanwhile


def check(
    note: Callable[[str], None],
    wait_s: float,
    out: str | None,
    features: Sequence[str],
    **flags: Any,
) -> Iterator[Finding]:
    """It leaves nothing behind but weights. With `out`, it uses what those tables remember."""
    with ExitStack() as stack:
        stack.enter_context(without_patience())  # or each line would wait out an outage
        tables = Location.of(out) if out else None
        store = flags["store"] or (tables and tables / "_store")
        settings = Settings.of(**flags | {"store": store}, tables=tables)
        wanted = with_upstreams(features or default_features(), settings)
        survey = Survey(settings, [feature.name for feature in wanted])
        on_cluster = has_cluster() and settings.runner != "local"
        place = "driver" if on_cluster else "this machine"
        if tables:
            look = partial(_tables, survey, tables, bool(features), flags, stack)
            yield finding(place, "tables", look, _MAY_WRITE)
        if survey.settings.store.root.url:
            yield finding(place, "store", partial(_store, survey, stack), _MAY_WRITE)
        if survey.settings.catalog.url:
            yield finding(place, "catalog", partial(_catalog, survey), _MAY_READ)
        if not on_cluster:
            yield from _machine(survey, place, usable_cores(), int(has_driver()), is_alone=True)
            return
        yield finding(place, "versions", partial(machine.versions, {}))
        yield finding(place, "memory", partial(machine.memory, 0, 0))
        yield finding(place, "disk", partial(machine.disk, []))
        yield from _nodes(survey, wait_s, note)


def _nodes(survey: Survey, wait_s: float, note: Callable[[str], None]) -> Iterator[Finding]:
    needed = ["CPU", "GPU"] if survey.settings.device == "cuda" else ["CPU"]
    remedy = "See `ray status` and the autoscaler's log, and install this adpipe on every node"
    try:
        with connected():
            for kind, found in on_each_kind(partial(_node, survey), needed, wait_s, note):
                if isinstance(found, str):
                    yield Finding(kind, "start", False, found, remedy)
                else:
                    yield from found
    except AdpipeError as error:
        remedy = "Check that the cluster is up, and that this machine has its token"
        yield Finding("driver", "cluster", False, str(error), remedy)


def _node(survey: Survey, node: Node) -> list[Finding]:
    os.environ.update(quiet_settings())
    found = list(_machine(survey, node.kind, node.cpus, node.gpus, is_alone=False))
    if survey.witness:
        found.append(finding(node.kind, "store", partial(_shared, survey.witness), _MAY_WRITE))
    if survey.video:
        found.append(finding(node.kind, "catalog", partial(_reads, survey.video), _MAY_READ))
    return found


def _machine(
    survey: Survey, place: str, cores: int, gpus: int, is_alone: bool
) -> Iterator[Finding]:
    names, asked = survey.features, survey.settings.device
    yield finding(place, "versions", partial(machine.versions, survey.versions))
    [encoders], threads = cpu_encoders([cores], "transcript" in names)
    if asked == "cuda" and not gpus and not is_alone:
        encoders = 0
        yield Finding(place, "device", True, "no GPU, so it only decodes")
    else:
        on_card = asked == "cuda" or (asked == "auto" and gpus > 0)
        device = Device("cuda", 2) if on_card else Device("cpu", threads)
        encoders = max(1, gpus) if on_card else encoders
        yield from _device(survey, place, device)
    yield finding(place, "memory", partial(machine.memory, encoders, cores))
    yield finding(place, "disk", partial(machine.disk, survey.downloads[:cores]))


def _device(survey: Survey, place: str, device: Device) -> Iterator[Finding]:
    """Gives both lines even if one fails: the weights then load on the CPU."""
    fault = None
    try:
        if device.kind == "cuda":
            require_card()
    except AdpipeError as error:
        fault, device = Finding(place, "device", False, str(error)), Device("cpu", device.threads)
    yield fault or finding(place, "device", partial(machine.answers, survey.features, device))
    yield finding(
        place, "weights", partial(machine.weights, survey.features, survey.settings, device)
    )


def _tables(
    survey: Survey, root: Location, has_features: bool, flags: dict[str, Any], stack: ExitStack
) -> str:
    _probe(root, stack)
    tables = open_tables(root)
    if last := tables.remembered():
        settings = survey.settings = settle(tables, last, switch_catalog=True, **flags)[0]
        if not has_features:
            survey.features = list(keys_of(settings).feature_names(settings.models))
    return _writable(root)


def _store(survey: Survey, stack: ExitStack) -> str:
    store = survey.settings.store
    survey.witness = _probe(store.root, stack)
    store.exists()  # refuses another format
    return _writable(store.root)


def _shared(witness: Location) -> str:
    if not witness.stat():
        raise Unfit(f"{witness.parent}: not the folder that the driver sees", _SHARE)
    with ExitStack() as stack:
        _probe(witness.parent, stack)
    return _writable(witness.parent)


def _writable(folder: Location) -> str:
    return f"{folder} can be listed, read, and written on condition"


def _probe(folder: Location, stack: ExitStack) -> Location:
    """Leaves a file there until the stack closes."""
    if folder.stat():
        raise Unfit(f"{folder}: is a file", "Give a folder")
    new, parent = [], folder
    while parent.is_local and not os.path.exists(parent.url):
        new.append(parent)
        parent = parent.parent
    for made in reversed(new):
        stack.callback(made.remove_if_empty)
    file, spare = (folder / f".check-{secrets.token_hex(8)}{TEMPORARY_SUFFIX}" for _ in range(2))
    file.create(b"first")
    stack.callback(_tidy, file)
    if file.create(b"second") or file.read() != b"first":
        raise Unfit(
            f"{folder}: a file that was to be written only if new replaced another",
            "Two runs could then write at once: use storage that honours If-None-Match",
        )
    if not folder.files(recursive=False, prefix=file.name):
        raise Unfit(f"{folder}: a new file is not listed", "Use storage whose listings are current")
    spare.write(b"")
    spare.remove()
    return file


def _tidy(file: Location) -> None:
    with suppress(AdpipeError):  # which has been reported
        file.remove()


def _catalog(survey: Survey) -> str:
    entries = Listing(survey.settings).entries
    files = [entry.file for entry in entries if entry.file and not entry.file.archived]
    if not files:
        raise AdpipeError(f"{survey.settings.catalog}: all its videos are missing or archived")
    remote = (file.size for file in files if not file.location.is_local)
    survey.downloads = sorted(remote, reverse=True)[:1024]
    video = next((file for file in files if file.size), files[0])
    read, survey.video = _reads(video), video
    absent = len(entries) - len(files)
    return f"{len(entries)} videos, {absent} of them missing or archived; {read}"


def _reads(video: Listed) -> str:
    file = video.location
    if not file.is_web and not file.parent.files(recursive=False, prefix=file.name):
        raise Unfit(f"{file}: not found here", _SHARE)
    file.read_ranges([(0, 1)])
    return f"{file} can be read"
