import package::operation::Value;

@group(0) @binding(0) var<storage> devpick_identity: Value;
