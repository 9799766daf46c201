package fakeshop

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// ShopifyDomain is the fake's.
const ShopifyDomain = "example-shop.myshopify.com"

// Shopify serves a Store as the Admin GraphQL API does.
type Shopify struct {
	*Store
	// Schema, if not nil, is what each document and its variables must be valid for.
	Schema *ast.Schema
	// Lacks names scopes that the app does not have.
	Lacks []string
	// TokenLife is how long a granted token lasts. With 0 it is a day.
	TokenLife time.Duration
	// Grants counts the tokens that have been granted.
	Grants int

	expiries map[string]time.Time
	bulks    []*bulkOperation
	// jobs are carried out when they are asked about for the second time.
	jobs []*job
	host string
}

type bulkOperation struct {
	query *ast.OperationDefinition
	polls int
}

type job struct {
	work  func()
	polls int
}

func (f *Shopify) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.locked(func() {
		f.host = r.Host
		token := r.Header.Get("X-Shopify-Access-Token")
		switch number, isResult := strings.CutPrefix(r.URL.Path, "/results/"); {
		case f.Intercept != nil && f.Intercept(w, r, string(body)):
		case r.URL.Path == "/admin/oauth/access_token":
			f.grant(w, string(body))
		case isResult && token == "":
			f.writeResult(w, number)
		case token != Token && !f.Now().Before(f.expiries[token]):
			reply(w, http.StatusUnauthorized, object{"errors": "Invalid API key or access token"})
		case f.isThrottled():
			bucket := object{"currentlyAvailable": 9, "restoreRate": 1000}
			reply(w, http.StatusOK, object{
				"errors":     []object{{"message": "Throttled", "extensions": object{"code": "THROTTLED"}}},
				"extensions": object{"cost": object{"requestedQueryCost": 10, "throttleStatus": bucket}},
			})
		default:
			f.answer(w, body)
		}
	})
}

// RevokeTokens ends all granted ones early. It must be called within Edit.
func (f *Shopify) RevokeTokens() { clear(f.expiries) }

func (f *Shopify) grant(w http.ResponseWriter, body string) {
	form, _ := url.ParseQuery(body)
	if form.Get("grant_type") != "client_credentials" || form.Get("client_id") != Key || form.Get("client_secret") != Secret {
		reply(w, http.StatusBadRequest, object{"error": "invalid_client"})
		return
	}
	life := f.TokenLife
	if life == 0 {
		life = 24 * time.Hour
	}
	f.Grants++
	token := fmt.Sprint(Token, "-", f.Grants)
	if f.expiries == nil {
		f.expiries = map[string]time.Time{}
	}
	f.expiries[token] = f.Now().Add(life)
	reply(w, http.StatusOK, object{"access_token": token, "expires_in": int(life.Seconds())})
}

// parse panics with a refusal.
func (f *Shopify) parse(text string, variables object) *ast.OperationDefinition {
	document, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		panic(refusal(err.Error()))
	}
	if f.Schema == nil {
		return document.Operations[0]
	}
	if faults := validator.ValidateWithRules(f.Schema, document, nil); len(faults) > 0 {
		panic(refusal(faults.Error()))
	}
	if _, err := validator.VariableValues(f.Schema, document.Operations[0], variables); err != nil {
		panic(refusal(err.Error()))
	}
	return document.Operations[0]
}

func (f *Shopify) answer(w http.ResponseWriter, body []byte) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case refusal:
			reply(w, http.StatusOK, object{"errors": []object{{"message": fault}}})
		default:
			panic(fault)
		}
	}()
	var request struct {
		Query     string
		Variables object
	}
	if err := json.Unmarshal(body, &request); err != nil {
		panic(refusal(err.Error()))
	}
	operation := f.parse(request.Query, request.Variables)
	root := f.queries()
	if operation.Operation == ast.Mutation {
		root = f.mutations()
	}
	e := &execution{variables: request.Variables}
	reply(w, http.StatusOK, object{"data": e.selectFrom(root, operation.SelectionSet)})
}

func (f *Shopify) startBulk(arguments object) any {
	query := arguments["query"].(string)
	if arguments["groupObjects"] != true {
		panic(refusal("the fake's results are always grouped"))
	}
	if strings.Contains(query, "customer") {
		f.needs("read_customers")
	}
	f.bulks = append(f.bulks, &bulkOperation{query: f.parse(query, nil)})
	return object{"bulkOperation": object{"id": gid("BulkOperation", len(f.bulks)-1)}, "userErrors": []object{}}
}

func (f *Shopify) bulkStatus(arguments object) any {
	number := numberOf(arguments["id"])
	bulk := f.bulks[number]
	bulk.polls++
	status := object{"status": "RUNNING", "errorCode": nil, "url": nil}
	if bulk.polls == 1 {
		return status
	}
	status["status"] = "COMPLETED"
	found, _ := (&execution{}).resolve(f.queries(), bulk.query.SelectionSet[0].(*ast.Field))
	if found.(connection).length > 0 {
		status["url"] = fmt.Sprintf("http://%s/results/%d", f.host, number)
	}
	return status
}

func (f *Shopify) writeResult(w http.ResponseWriter, number string) {
	index, _ := strconv.Atoi(number)
	out := bufio.NewWriterSize(w, 64<<10)
	e := &execution{emit: func(line object) { fmt.Fprintf(out, "%s\n", encode(line)) }}
	e.bulk(f.queries(), f.bulks[index].query.SelectionSet, nil)
	_ = out.Flush() // the client may have been killed
}

func (f *Shopify) jobStatus(arguments object) any {
	j := f.jobs[numberOf(arguments["id"])]
	j.polls++
	if j.polls == 2 {
		j.work()
	}
	return object{"done": j.polls >= 2}
}

func gid(kind string, number any) string { return fmt.Sprintf("gid://shopify/%s/%v", kind, number) }

func numberOf(id any) int64 {
	text := fmt.Sprint(id)
	number, _ := strconv.ParseInt(text[strings.LastIndexByte(text, '/')+1:], 10, 64)
	return number
}
