package world

import (
	"io"
	"strings"

	"github.com/creack/pty"
)

// OnTerminal runs a script on a new terminal, and returns all that the terminal showed.
// At each of cordon's prompts it types the next line of answers.
func (w *World) OnTerminal(script, answers string) string {
	w.T.Helper()
	master, slave, err := pty.Open()
	w.Check(err)
	defer master.Close()
	cmd := w.Command("sh", "-c", script)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr.Setctty = true
	w.Check(cmd.Start())
	w.Check(slave.Close())

	shown := ""
	buffer := make([]byte, 4096)
	// Reading fails once the last process has closed the terminal.
	for err == nil {
		var n int
		n, err = master.Read(buffer)
		shown += string(buffer[:n])
		if strings.HasSuffix(shown, "] ") || strings.HasSuffix(shown, "passphrase: ") {
			var answer string
			answer, answers, _ = strings.Cut(answers, "\n")
			_, _ = io.WriteString(master, answer+"\n")
		}
	}
	_ = cmd.Wait()
	return shown
}
