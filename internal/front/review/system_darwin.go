package review

import "errors"

// Nothing is ever pending here.

func chmodAt(int, string, uint32) error { return errors.ErrUnsupported }
func syncDisk(int) error                { return errors.ErrUnsupported }
func birthOf(string) string             { return "" }
