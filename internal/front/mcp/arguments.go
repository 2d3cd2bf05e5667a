package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// input holds the arguments of a call of the tool, as input.schema.json describes them.
type input struct {
	Script string
	// Timeout is nil if it is not given.
	Timeout *float64
}

// parseInput holds arguments to the tool's input schema. Its errors are worded as a validator of JSON Schema's are.
func parseInput(arguments json.RawMessage) (input, error) {
	const scriptKey, timeoutKey = "script", "timeout_seconds"
	var values map[string]any
	if len(arguments) > 0 {
		if err := json.Unmarshal(arguments, &values); err != nil {
			return input{}, fmt.Errorf("unmarshaling arguments: %w", err)
		}
	}
	value, hasScript := values[scriptKey]
	script, isString := value.(string)
	if hasScript && !isString {
		return input{}, wrongType(scriptKey, value, `"string"`)
	}
	in := input{Script: script}
	if value := values[timeoutKey]; value != nil {
		seconds, isNumber := value.(float64)
		if !isNumber {
			return input{}, wrongType(timeoutKey, value, `one of "null, number"`)
		}
		in.Timeout = &seconds
	}
	delete(values, scriptKey)
	delete(values, timeoutKey)
	if len(values) > 0 {
		others := slices.Sorted(maps.Keys(values))
		return input{}, fmt.Errorf("validating root: unexpected additional properties %q", others)
	}
	if !hasScript {
		return input{}, errors.New(`validating root: required: missing properties: ["script"]`)
	}
	return in, nil
}

func wrongType(key string, value any, wanted string) error {
	return fmt.Errorf("validating root: validating /properties/%s: type: %v has type %q, want %s",
		key, value, schemaType(value), wanted)
}

// schemaType returns JSON Schema's name for the type of a value that encoding/json has decoded.
func schemaType(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case float64:
		if value == math.Trunc(value) {
			return "integer"
		}
		return "number"
	case []any:
		return "array"
	default:
		return "object"
	}
}
