package main

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"cordon/policies"
)

var errUnknownKey = errors.New("unknown key: package policies has no field for it")

// decodeFiles adds the strings of each file to the value that target points to.
func decodeFiles(dir fs.FS, target any, files ...string) error {
	for _, file := range files {
		text, err := fs.ReadFile(dir, file)
		if err != nil {
			return err
		}
		entries, err := readEntries(file, string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		for _, e := range entries {
			if err := store(reflect.ValueOf(target).Elem(), strings.Split(e.Key, "."), e); err != nil {
				return fmt.Errorf("%s:%d: %s: %w", file, e.Line, e.Key, err)
			}
		}
	}
	return nil
}

// readEntries returns every string of a file, in the order in which they are written.
func readEntries(file, text string) ([]policies.Entry, error) {
	var top map[string]any
	meta, err := toml.Decode(text, &top)
	if err != nil {
		return nil, err
	}
	var entries []policies.Entry
	for _, key := range meta.Keys() {
		values, err := stringsAt(top, key)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			entries = append(entries, policies.Entry{Value: value, File: file, Key: key.String()})
		}
	}
	return entries, findLines(entries, text)
}

// stringsAt returns the string or the list of strings under a key. A table has none of its own.
func stringsAt(top map[string]any, key toml.Key) ([]string, error) {
	var value any = top
	for _, part := range key {
		table, _ := value.(map[string]any)
		value = table[part]
	}
	if _, isTable := value.(map[string]any); isTable {
		return nil, nil
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s: the list is empty", key)
	}
	var values []string
	for _, item := range items {
		text, _ := item.(string)
		if text == "" {
			return nil, fmt.Errorf("%s: each value must be a string that is not empty", key)
		}
		values = append(values, text)
	}
	return values, nil
}

var commentOrString = regexp.MustCompile(`#.*|"(?:[^"\\]|\\.)*"`)

// findLines sets the line of each entry, which the TOML library does not report.
// It pairs the entries with the double-quoted strings of the text, in order.
func findLines(entries []policies.Entry, text string) error {
	next := 0
	for i, line := range strings.Split(text, "\n") {
		for _, match := range commentOrString.FindAllString(line, -1) {
			if next < len(entries) && match == strconv.Quote(entries[next].Value) {
				entries[next].Line = i + 1
				next++
			}
		}
	}
	if next < len(entries) {
		return fmt.Errorf("%s: write %q in double quotes, on one line", entries[next].Key, entries[next].Value)
	}
	return nil
}

// store puts an entry into the field of target that the remaining parts of its key lead to.
func store(target reflect.Value, key []string, e policies.Entry) error {
	switch field := target.Addr().Interface().(type) {
	case *policies.Settings:
		*field = append(*field, e)
		return nil
	case *policies.List:
		if len(key) > 0 {
			return errUnknownKey
		}
		*field = append(*field, e)
		return nil
	case *policies.Entry:
		if len(key) > 0 {
			return errUnknownKey
		}
		if field.Value != "" {
			return errors.New("the key takes only one string")
		}
		*field = e
		return nil
	}
	if len(key) == 0 {
		return errors.New("the key must be a table")
	}
	if target.Kind() == reflect.Slice {
		return store(elementNamed(target, key[0]), key[1:], e)
	}
	for _, field := range reflect.VisibleFields(target.Type()) {
		if field.Tag.Get("toml") == key[0] {
			return store(target.FieldByIndex(field.Index), key[1:], e)
		}
	}
	return errUnknownKey
}

// elementNamed returns the struct with this Name in a slice, and appends one if there is none.
// Tables such as [api.openai] go into a slice because a Go map would have to be filled at start-up.
func elementNamed(slice reflect.Value, name string) reflect.Value {
	for _, element := range slice.Seq2() {
		if element.FieldByName("Name").String() == name {
			return element
		}
	}
	slice.Set(reflect.Append(slice, reflect.Zero(slice.Type().Elem())))
	element := slice.Index(slice.Len() - 1)
	element.FieldByName("Name").SetString(name)
	return element
}
