package api

import "context"

func (a *API) purgeNames(c *call) error {
	record, err := a.service.PurgeNames(context.WithoutCancel(c.request.Context()))
	return a.replyWithRun(c, record, err)
}
