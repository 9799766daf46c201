package cli

// checkValkeyRights takes the commands that the user may not run.
func (e *Examination) checkValkeyRights(refused map[string]bool) {
	if refused["WAIT"] {
		e.say(risky, "the user may not run WAIT, so where there is a replica, "+
			"each entry waits for PostgreSQL; allow +wait")
	}
	if refused["ROLE"] {
		e.say(risky, "the user may not run ROLE, so unless a replica confirms an entry, "+
			"it waits for PostgreSQL; allow +role")
	}
	if refused["INFO"] {
		e.say(risky, "the user may not run INFO, so replication and eviction cannot be checked; allow +info")
	}
}

// checkUploads says whether the parts that a crash leaves in the bucket can be cleared.
func (e *Examination) checkUploads() {
	if _, err := e.Storage.UnfinishedUploads(); err != nil {
		e.say(risky, "unfinished uploads cannot be listed, so those that a crash leaves are paid for without end; "+
			"allow s3:ListBucketMultipartUploads, s3:ListMultipartUploadParts and s3:AbortMultipartUpload: %v", err)
	}
}
