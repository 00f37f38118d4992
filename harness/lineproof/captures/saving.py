"""Save captures as one, with their events unaltered and their ledgers merged."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from lineproof.captures.capture import Capture
from lineproof.captures.files import is_stream, write_together
from lineproof.captures.index import canonical
from lineproof.captures.ledger_file import ledger_path, ledger_text
from lineproof.captures.overlap import grouped_ledgers, separate
from lineproof.captures.overwriting import check_outputs
from lineproof.captures.secrets import Fingerprint, Secrets
from lineproof.model.errors import LineproofError
from lineproof.model.ledger import Ledger, Secret


def save(captures: Iterable[Capture], path: Path | str) -> int:
    """Write JSON Lines, gzipped if the name ends in ``.gz``, and the ledger beside. Count the events."""
    path, captures = Path(path), separate(*captures)
    ledger = _merged(captures)
    check_outputs(events_out=path, with_ledger=ledger is not None)
    leaks: dict[Secret, Fingerprint] = {}
    count = 0

    def lines() -> Iterator[bytes]:
        nonlocal count
        secrets = Secrets(ledger.secrets if ledger else ())
        for capture in captures:
            for data, line, _, _ in capture.entries():
                if ledger and ledger.secrets and secrets.occur_in(canonical(data)):
                    for _, text, secret in secrets.find(data):
                        if secret not in leaks:
                            leaks[secret] = Fingerprint.of(secret, text)
                count += 1
                yield line + b"\n"

    def ledger_lines(ledger: Ledger) -> Iterator[bytes]:
        # A generator, because the leaks are known only once the events are written.
        yield ledger_text(ledger, leaks.values()).encode()

    contents = {path: _gzipped(lines()) if path.suffix == ".gz" else lines()}
    if is_stream(path):
        write_together(contents)
    elif ledger:
        write_together({**contents, ledger_path(path): ledger_lines(ledger)})
    else:
        write_together(contents)
        # An earlier capture's ledger would be taken for this one's.
        ledger_path(path).unlink(missing_ok=True)
    return count


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16)
    yield from map(packer.compress, chunks)
    yield packer.flush()


def _merged(captures: Sequence[Capture]) -> Ledger | None:
    known = [(capture.name, capture.ledger) for capture in captures if capture.ledger]
    if not known:
        return None
    first_name, first = known[0]
    if bare := next((capture for capture in captures if not capture.ledger), None):
        raise LineproofError(
            f"cannot merge: {first_name} has a ledger and {bare.name} has none "
            f"(it would be {ledger_path(bare.name)})"
        )
    owners: dict[str, int] = {}
    for index, (name, ledger) in enumerate(known):
        if (ledger.airflow, ledger.provider) != (first.airflow, first.provider):
            raise LineproofError(
                f"cannot merge: {first_name} is from Airflow {first.airflow} with provider {first.provider}, "
                f"and {name} from Airflow {ledger.airflow} with provider {ledger.provider}"
            )
        for scenario in ledger.scenarios:
            if (owner := owners.setdefault(scenario.name, index)) != index:
                raise LineproofError(f"cannot merge: {known[owner][0]} and {name} both hold {scenario.name}")
    ledgers = list(grouped_ledgers(captures))
    logs = [ledger.logs for ledger in ledgers if ledger.logs is not None]
    return Ledger(
        first.airflow,
        first.provider,
        tuple(chain.from_iterable(ledger.scenarios for ledger in ledgers)),
        tuple(chain.from_iterable(ledger.dag_runs for ledger in ledgers)),
        tuple(chain.from_iterable(ledger.executions for ledger in ledgers)),
        tuple(chain.from_iterable(logs)) if len(logs) == len(ledgers) else None,
        tuple(dict.fromkeys(chain.from_iterable(ledger.secrets for ledger in ledgers))),
    )
