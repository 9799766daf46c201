package sales

import (
	"net/http"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/notify"
	"github.com/brisk/brisk/internal/sale/signin"
)

// mailRoutes has slots of its own for asking and for redeeming, so that a rush for links keeps no winner out.
func (h *Handler) mailRoutes() []*route.Route {
	const path = "/v1/sales/{id}/sign-in"
	requests := make(chan struct{}, 1024)
	return []*route.Route{
		{
			Method: http.MethodPost, Path: path + "/challenge", Name: "getSignInChallenge", Bearer: route.Anyone,
			Summary: "What to solve for a sign-in link",
			Body:    signin.SignInAddress{}, Reply: admission.Challenge{}, Handle: h.signInChallenge, Slots: requests,
		},
		{
			Method: http.MethodPost, Path: path, Name: "requestSignIn", Bearer: route.Anyone,
			Summary: "Have a sign-in link mailed",
			Body:    signin.SignInRequest{}, Reply: signin.LinkQueued{}, Handle: h.requestSignIn, Slots: requests,
		},
		{
			Method: http.MethodPost, Path: path + "/redeem", Name: "redeemSignIn", Bearer: route.Anyone,
			Summary: "Get a shopper token for the code of a mailed link",
			Body:    signin.Redeeming{}, Reply: signin.SignedIn{}, Handle: h.redeem, Slots: make(chan struct{}, 2048),
		},
		{
			Method: http.MethodGet, Path: "/v1/mail", Name: "getMailStatus", Scope: config.ScopeRead,
			Summary: "How much mail is pending or has failed, and why",
			Reply:   notify.MailStatus{}, Handle: h.mailStatus, Slots: make(chan struct{}, 8),
		},
	}
}

func (h *Handler) signInChallenge(c *route.Call) error {
	var request signin.SignInAddress
	if err := h.readShopperBody(c, &request); err != nil {
		return err
	}
	reply, err := h.sales.SignIn.Challenge(c.Request.Context(), c.ID, caller(c), &request)
	return answerShopper(c, reply, err)
}

func (h *Handler) requestSignIn(c *route.Call) error {
	var request signin.SignInRequest
	if err := h.readShopperBody(c, &request); err != nil {
		return err
	}
	reply, err := h.sales.SignIn.Request(c.Request.Context(), c.ID, caller(c), &request)
	return answerShopper(c, reply, err)
}

func (h *Handler) redeem(c *route.Call) error {
	var request signin.Redeeming
	if err := h.readShopperBody(c, &request); err != nil {
		return err
	}
	reply, err := h.sales.SignIn.Redeem(c.Request.Context(), c.ID, &request)
	return answerShopper(c, reply, err)
}

func (h *Handler) mailStatus(c *route.Call) error {
	return c.Answer(h.sales.Mail.Status(c.Request.Context()))
}
