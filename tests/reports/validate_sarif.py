"""validate_sarif.py SCHEMA FILE...: each file is valid, and the schema does refuse one that is not."""

import json
import sys
from pathlib import Path

import jsonschema

schema, *logs = (json.loads(Path(name).read_text(encoding="utf-8-sig")) for name in sys.argv[1:])
validator = jsonschema.Draft7Validator(schema)
for log in logs:
    validator.validate(log)
results = [result for log in logs for result in log["runs"][0]["results"]]
assert all(any(key in result for result in results) for key in ("relatedLocations", "suppressions", "baselineState"))
results[0]["level"] = "grave"
assert not all(map(validator.is_valid, logs))
