package asking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/policy"
	"cordon/internal/explain/display"
	"cordon/internal/front/approval"
	"cordon/internal/front/consent"
	"cordon/internal/front/question"
	"cordon/internal/resolve/config"
)

// A Menu is what a person can say yes to.
type Menu struct {
	// Refusals has the latest first, and each grant once.
	Refusals  []question.Question
	Approvals []approval.Request
	// Changes has the held changes, however old they are.
	Changes []consent.Pending
	// LeftOut counts the older refusals that did not fit.
	LeftOut int

	home string
	// allowCommand is the start of each command that allows a refusal.
	allowCommand string
}

// MenuOf returns what was refused lately in a Spec's repository, and the user's commands that wait for approval.
// A sketch will do.
func MenuOf(spec *policy.Spec) (Menu, error) {
	const maxRefusals = 20
	menu := Menu{home: spec.Home, allowCommand: config.AllowCommand(spec)}
	recent, recentErr := question.Of(spec).Recent()
	for _, q := range slices.Backward(recent) {
		hasSameGrant := func(later question.Question) bool { return later.Grant == q.Grant }
		if !q.IsChange() && !slices.ContainsFunc(menu.Refusals, hasSameGrant) {
			menu.Refusals = append(menu.Refusals, q)
		}
	}
	menu.LeftOut = max(0, len(menu.Refusals)-maxRefusals)
	menu.Refusals = menu.Refusals[:len(menu.Refusals)-menu.LeftOut]

	changes, changesErr := consent.Here(spec)
	menu.Changes = slices.DeleteFunc(changes, func(p consent.Pending) bool { return !p.CanApply() })

	var err error
	menu.Approvals, err = approval.StoreOf(spec).Waiting(time.Now())
	return menu, errors.Join(recentErr, changesErr, err)
}

// Len returns the number of things to pick from.
func (m Menu) Len() int { return len(m.Refusals) + len(m.Approvals) + len(m.Changes) }

// Commands returns the menu as a table, with the command that says yes to each row.
func (m Menu) Commands() *display.Table {
	var table display.Table
	if m.Len() == 0 {
		table.Row("nothing that cordon offers to allow was refused here in the last day")
		table.Row("cordon log --denied shows all refusals, and cordon allow --help how to allow anything")
		return &table
	}
	table.Row("WHEN", "WHAT", "TO ALLOW IT")
	for _, q := range m.Refusals {
		table.Row(q.Asked.Format(time.DateTime), q.Attempt(), m.allowCommand+" "+config.StoredFlag(q.Grant, m.home))
	}
	for _, r := range m.Approvals {
		table.Row(r.Asked.Format(time.DateTime), describeApproval(r), "cordon approve "+r.ID())
	}
	for _, p := range m.Changes {
		table.Row("held", p.Line(), p.Command())
	}
	m.addLeftOut(&table)
	return &table
}

func (m Menu) numbered() *display.Table {
	var table display.Table
	for i, q := range m.Refusals {
		table.Row(strconv.Itoa(i+1), q.Asked.Format(time.TimeOnly), q.Attempt())
	}
	for i, r := range m.Approvals {
		table.Row(strconv.Itoa(len(m.Refusals)+i+1), r.Asked.Format(time.TimeOnly), describeApproval(r))
	}
	for i, p := range m.Changes {
		table.Row(strconv.Itoa(len(m.Refusals)+len(m.Approvals)+i+1), "held", p.Line())
	}
	m.addLeftOut(&table)
	return &table
}

func (m Menu) addLeftOut(table *display.Table) {
	if m.LeftOut > 0 {
		table.Row(fmt.Sprintf("and %d older ones, which cordon log --denied shows", m.LeftOut))
	}
}

// describeApproval may cut the command short, because all of it is shown before it is signed.
func describeApproval(r approval.Request) string {
	const maxLength = 60
	command := []rune(strings.Join(r.Command, " "))
	if len(command) > maxLength {
		command = append(command[:maxLength], '…')
	}
	return "a command waits for approval: " + string(command)
}

// Pick shows a menu, and allows the refusals that the person chooses. It returns the approvals that were chosen,
// which the caller must show and have signed. isAnyChosen is false if the person wanted none.
func (d Dialogue) Pick(ctx context.Context, menu Menu) (toSign []approval.Request, isAnyChosen bool, err error) {
	if err := errors.Join(d.Screen.Say("refused lately:"), d.Screen.Show(menu.numbered())); err != nil {
		return nil, false, err
	}
	chosen, err := d.askNumbers(ctx, menu.Len())
	var errs []error
	for _, i := range chosen {
		if first := len(menu.Refusals) + len(menu.Approvals); i >= first {
			errs = append(errs, d.applyChosen(ctx, menu.Changes[i-first], menu.home))
			continue
		}
		if i >= len(menu.Refusals) {
			toSign = append(toSign, menu.Approvals[i-len(menu.Refusals)])
			continue
		}
		errs = append(errs, d.allowChosen(ctx, menu.Refusals[i]))
	}
	return toSign, len(chosen) > 0, errors.Join(append(errs, err)...)
}

// allowChosen asks no second question, unless there is a warning to read or a scope to choose.
func (d Dialogue) allowChosen(ctx context.Context, q question.Question) error {
	if q.Conversation == "" && q.Warning() == "" {
		return d.answer(q, question.Always)
	}
	answer, err := d.askScope(ctx, q)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.answer(q, answer)
}

// applyChosen shows a held change, and asks whether to apply it. A no is not remembered, as the person came to look.
func (d Dialogue) applyChosen(ctx context.Context, change consent.Pending, home string) error {
	const maxLines = 100
	q, isShort := question.AboutChange(change, home, maxLines)
	if !isShort {
		return d.Screen.Say("the change to " + change.Name() + " does not fit into a question; " +
			"read it with: cordon review diff " + change.Name() + "\nthen allow it with: " + change.Command())
	}
	answer, err := d.askScope(ctx, q)
	if errors.Is(err, io.EOF) || err == nil && answer == question.No {
		return nil
	}
	if err != nil {
		return err
	}
	line, err := change.ApplyBrief(q.Difference)
	if err != nil {
		return err
	}
	return d.Screen.Say(line)
}

// askNumbers returns the indexes of the rows that the person chooses among count.
func (d Dialogue) askNumbers(ctx context.Context, count int) ([]int, error) {
	keys := "[1]"
	if count > 1 {
		keys = fmt.Sprintf("[1-%d]", count)
	}
	for {
		typed, err := d.Screen.Ask(ctx, "allow which in this project? Type their numbers, or Enter for none "+keys)
		if errors.Is(err, io.EOF) || typed == "n" || typed == "q" {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if indexes, ok := parseNumbers(typed, count); ok {
			return indexes, nil
		}
	}
}

// parseNumbers reads numbers from 1 to count, with spaces or commas between them, and returns them as indexes.
func parseNumbers(text string, count int) (indexes []int, ok bool) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		number, err := strconv.Atoi(word)
		if err != nil || number < 1 || number > count {
			return nil, false
		}
		if !slices.Contains(indexes, number-1) {
			indexes = append(indexes, number-1)
		}
	}
	return indexes, true
}
