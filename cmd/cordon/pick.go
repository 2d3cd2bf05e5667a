package main

import (
	"context"
	"errors"
	"os"

	"cordon/internal/front/approval"
	"cordon/internal/front/asking"
	"cordon/internal/front/question"
	"cordon/internal/front/terminal"
)

// pickRefusals is "cordon allow" with no flag but --root. On a terminal the person picks from what was refused lately.
// Elsewhere it lists that, with the commands that would allow it.
func (o *options) pickRefusals() (status int, err error) {
	// A sketch passes over a mistake in --root, and would be that of another project.
	if _, err := o.findProject(); err != nil {
		return 0, err
	}
	here, err := o.sketch()
	if err != nil {
		return 0, err
	}
	menu, err := asking.MenuOf(here)
	if err != nil {
		return 0, err
	}
	if menu.Len() == 0 || !canAsk() {
		return 0, menu.Commands().Print(os.Stdout)
	}
	screen, err := terminal.Open()
	if err != nil {
		return 0, err
	}
	defer screen.Close()

	dialogue := asking.Dialogue{Screen: screen, Store: question.Of(here), Request: o.requestHere()}
	toSign, isAnyChosen, err := dialogue.Pick(context.Background(), menu)
	if err == nil && !isAnyChosen {
		printNote("nothing was allowed")
	}
	signer := approver{Store: approval.StoreOf(here), home: here.Home}
	for _, request := range toSign {
		if signErr := signer.approve(request); errors.Is(signErr, errDeclined) {
			printNote(signErr.Error())
			status = 1
		} else {
			err = errors.Join(err, signErr)
		}
	}
	return status, err
}
