package main

import (
	"context"
	"os"

	"golang.org/x/term"

	"cordon/internal/explain/display"
	"cordon/internal/front/terminal"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// confirm asks the user a question on the terminal. Input that was typed, or injected, beforehand is no answer.
func confirm(question string) bool {
	screen, err := terminal.Open()
	if err != nil {
		return false
	}
	defer screen.Close()
	answer, _ := screen.Ask(context.Background(), display.Printable(question)+" [y/N]") // An error counts as no.
	return answer == "y" || answer == "yes"
}
