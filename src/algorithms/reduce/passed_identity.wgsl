import package::operation::Value;

@group(0) @binding(0) var<uniform> devpick_identity: Value;
