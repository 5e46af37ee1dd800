"""JSON Schemas: ours, and those of the Open Compute Project."""
import json

import jsonschema

from support.product import ROOT


def own_schema(name):
    schema = json.loads((ROOT / "docs" / f"{name}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return schema


def without_extras(schema):
    """The published schema allows later fields. This one finds those that it fails to describe."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if "required" in schema else {}
    return {**closed, **{key: without_extras(value) for key, value in schema.items()}}


def ocp_validator(folder):
    """The files refer to one another by URL. Joined into one document, they need no network."""
    schemas = {schema["$id"].rsplit("/", 1)[1]: schema
               for schema in (json.loads(path.read_text()) for path in folder.glob("*.json"))}

    def local(value, name):
        if isinstance(value, list):
            return [local(item, name) for item in value]
        if not isinstance(value, dict):
            return value
        inner = {key: local(item, name) for key, item in value.items()
                 if key not in ("$id", "$schema")}
        if "$ref" in inner:
            file, _, fragment = inner["$ref"].partition("#")
            inner["$ref"] = f"#/$defs/{file.rsplit('/', 1)[-1] or name}{fragment}"
        return inner
    joined = {name: local(schema, name) for name, schema in schemas.items()}
    return jsonschema.Draft202012Validator({**joined["output"], "$defs": joined})
