package main

import "errors"

func callAsI386() error { return errors.ErrUnsupported }
