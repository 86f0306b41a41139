//! The configuration as a JSON Schema. The types give all of it but the rules of [`kind_of`].
//!
//! [`kind_of`]: super::nodes::kind_of

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::Document;
use super::layers::DEFAULTS;
use super::nodes::{CommonKeys, KEYS_THAT_NAME_A_KIND, kind_of};
use crate::nodes::Kind;

pub fn schema(draft: SchemaSettings) -> Schema {
    let draft = draft.with(|it| it.inline_subschemas = true);
    let generator = draft.with_transform(RecursiveTransform(leave_out_null)).into_generator();
    let mut schema = generator.into_root_schema_for::<Document>();
    // The layers beneath the file supply whatever it lacks.
    schema.remove("required");
    for (key, default) in DEFAULTS.parse::<toml::Table>().into_iter().flatten() {
        if let Some(property) = schema.pointer_mut(&format!("/properties/{key}")) {
            property["default"] = json!(default);
        }
    }
    schema
}

/// TOML has no null.
fn leave_out_null(schema: &mut Schema) {
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    for (key, null) in [("type", json!("null")), ("anyOf", json!({"type": "null"}))] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| *choice != null);
        }
    }
}

/// Of the `nodes` table.
pub fn nodes(generator: &mut SchemaGenerator) -> Schema {
    let tables = table_of_each_kind(generator);
    let kinds: Vec<_> = tables.keys().cloned().collect();
    generator.definitions_mut().extend(tables);

    let table = |kind: &str| json!({"$ref": format!("#/definitions/{kind}")});
    let is = |kind: &str| json!({"properties": {"kind": {"const": kind}}});
    let stated = kinds.iter().map(|kind| json!({"if": is(kind), "then": table(kind)}));
    let stated =
        json!({"properties": {"kind": {"enum": kinds}}, "allOf": stated.collect::<Value>()});
    generator.definitions_mut().insert("stated".into(), stated);

    let node = |by_name: Value| {
        let rules = KEYS_THAT_NAME_A_KIND.map(|key| (key, table(key))).into_iter();
        let rules = [("kind", table("stated"))].into_iter().chain(rules);
        rules.rfold(by_name, |otherwise, (key, then)| {
            json!({"type": "object", "if": {"required": [key]}, "then": then, "else": otherwise})
        })
    };
    let bare = toml::Table::new().into();
    let names = kinds.iter().map(String::as_str).chain(["camera"]);
    let named: Map<_, _> = names.map(|it| (it.into(), node(table(kind_of(it, &bare))))).collect();
    json_schema!({
        "type": "object",
        "properties": named,
        "additionalProperties": node(json!({"required": ["kind"]})),
    })
}

/// A kind's own settings, and the keys that any node may have.
fn table_of_each_kind(generator: &mut SchemaGenerator) -> Map<String, Value> {
    let properties = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let common = properties(CommonKeys::json_schema(generator).as_value());
    let variants = Kind::json_schema(generator).to_value();
    let variants = variants["oneOf"].as_array().into_iter().flatten();
    let with_common = |(kind, mut table): (String, Value)| {
        table["properties"] = properties(&table).into_iter().chain(common.clone()).collect();
        (kind, table)
    };
    variants.flat_map(properties).map(with_common).collect()
}
