"""A program that calls one pickled function, so that lineproof's own process never imports Airflow."""

from __future__ import annotations

import os
import pickle
import sys
from pathlib import Path

from lineproof.engine.messages import Failure
from lineproof.model.errors import LineproofError

if __name__ == "__main__":
    file = Path(sys.argv[1])
    function, arguments = pickle.loads(file.read_bytes())
    try:
        answer = function(*arguments)
    except LineproofError as error:
        answer = Failure(str(error))
    file.write_bytes(pickle.dumps(answer))
    os._exit(0)  # the user's code may have started a thread
