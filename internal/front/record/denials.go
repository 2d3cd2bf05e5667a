package record

import (
	"slices"

	"cordon/internal/base/event"
)

// Denied takes a denial of a run that is going on. Any goroutine may call it, and it does not wait for the disk.
func (r *Record) Denied(d event.Denial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.announced = append(r.announced, d)
	r.enqueue(func() {
		if r.log != nil {
			_ = r.log.Denied(d) // The end entry has it too, and a failure to write that is reported.
		}
		r.offer(d)
		if r.AfterDenial != nil {
			r.AfterDenial(d)
		}
	})
}

// offerRest offers the denials of a run that has ended, but for those that [Record.Denied] has had.
func (r *Record) offerRest(denials []event.Denial) {
	for _, d := range denials {
		if !slices.Contains(r.announced, d) {
			r.offer(d)
		}
	}
}

// offer stores the question for a denial.
func (r *Record) offer(d event.Denial) {
	_ = r.questions.Put(d, r.ID) // Without its question, the denial still has a note that says how to allow it.
}

// enqueue has a job done in the background, after all earlier ones and once the first entry has been written.
// The caller must hold r.mu. The recorder bounds the number of denials, and so the length of the queue.
func (r *Record) enqueue(job func()) {
	r.jobs = append(r.jobs, job)
	r.startWorker()
}

// startWorker starts a goroutine for the jobs, if one is needed. The caller must hold r.mu.
func (r *Record) startWorker() {
	if r.isWorking || !r.takesJobs || len(r.jobs) == 0 {
		return
	}
	r.isWorking = true
	r.worker.Go(func() {
		for job := r.nextJob(); job != nil; job = r.nextJob() {
			job()
		}
	})
}

// nextJob returns nil once the worker is to end.
func (r *Record) nextJob() func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.jobs) == 0 {
		r.isWorking = false
		return nil
	}
	job := r.jobs[0]
	r.jobs = r.jobs[1:]
	return job
}

func (r *Record) takeJobs(takesJobs bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.takesJobs = takesJobs
	r.startWorker()
}
