"""Uses Brisk through a client that openapi-python-client has generated. See docs/guides/clients.md."""

import io
import json
import os
import zipfile
from datetime import datetime, timezone
from typing import TypeVar

from brisk_client import AuthenticatedClient, Client
from brisk_client.api.catalog import replace_products
from brisk_client.api.events import send_events, send_events_file
from brisk_client.api.holds import confirm_hold, get_hold
from brisk_client.api.lists import export_ranks, get_badges, get_ranking
from brisk_client.api.reports import get_report_file
from brisk_client.api.runs import make_run
from brisk_client.api.sales import invite, list_holds_file, put_sale
from brisk_client.api.shoppers import enter, get_me, get_pass
from brisk_client.models import (
    Confirming,
    EntryRequest,
    Event,
    Inviting,
    PassRequest,
    Problem,
    Rules,
    RulesChallenge,
    RulesOrder,
    SaleItem,
    Status,
)
from brisk_client.types import File

URL = os.environ["BRISK_SERVER"]
SALE = "python-drop"
CATALOG = b"product_id,name,category\nmug,Mug,Kitchen\nkettle,Kettle,Kitchen\nbowl,Bowl,Kitchen\n"

T = TypeVar("T")


def granted(reply: T | Problem | None) -> T:
    """Returns a reply that is not a refusal."""
    if reply is None or isinstance(reply, Problem):
        raise RuntimeError(f"Brisk has refused: {reply}")
    return reply


def send_sales(admin: AuthenticatedClient) -> None:
    catalog = granted(replace_products.sync(client=admin, body=File(io.BytesIO(CATALOG))))
    print(f"catalog: {catalog.products} products")

    now = datetime.now(timezone.utc)
    orders = [
        Event(ts=now, order_id=f"order-{number}", buyer_id=f"buyer-{number}", product_id=product, units=1)
        for number, product in enumerate(["mug", "mug", "mug", "kettle", "kettle"])
    ]
    print(f"orders: {granted(send_events.sync(client=admin, body=orders)).accepted} accepted")
    table = f"order_id,product_id,units,ts\norder-5,bowl,1,{now.isoformat()}\n".encode()
    print(f"file: {granted(send_events_file.sync(client=admin, body=File(io.BytesIO(table)))).accepted} accepted")
    print(f"run: {granted(make_run.sync(client=admin)).state}")


def read_lists(admin: AuthenticatedClient) -> None:
    for item in granted(get_ranking.sync("all", client=admin, limit=10)).items:
        print(f"list: #{item.rank} {item.name}")
    for badge in granted(get_badges.sync(client=admin, ids="mug,bowl")).badges:
        best = badge.best_rank
        print(f"badge: {badge.product_id}", f"#{best.rank} in {best.category_name}" if best else "has none")


def download_files(admin: AuthenticatedClient) -> None:
    lines = granted(export_ranks.sync(client=admin)).payload
    print("export:", *sorted(json.loads(line)["product_id"] for line in lines))

    workbook = granted(get_report_file.sync("all", client=admin, format_="xlsx")).payload
    print("report: a workbook" if "xl/workbook.xml" in zipfile.ZipFile(workbook).namelist() else "report: damaged")


def create_sale(admin: AuthenticatedClient) -> None:
    rules = Rules(
        items=[SaleItem(sku="mug", stock=1, price="9.90")],
        opens_at=datetime.now(timezone.utc),
        order=RulesOrder.FIFO,
        challenge=RulesChallenge.NONE,
    )
    print(f"sale: {granted(put_sale.sync(SALE, client=admin, body=rules)).state}")


def await_last_unit() -> None:
    """Follows the sale's status. A generated function reads a reply to its end, so a stream takes httpx itself."""
    with Client(URL).get_httpx_client().stream("GET", f"/v1/sales/{SALE}/stream") as stream:
        for line in stream.iter_lines():
            if line.startswith("data: ") and Status.from_dict(json.loads(line[6:])).state == "all_held":
                return


def win_hold(admin: AuthenticatedClient) -> str:
    """Does what a shopper's browser does, and returns the id of their hold."""
    invited = granted(invite.sync(SALE, client=admin, body=Inviting(user_ids=["ann"])))
    guest = AuthenticatedClient(URL, token=invited.invitations[0].token)
    admitted = granted(get_pass.sync(SALE, client=guest, body=PassRequest(device="laptop")))
    shopper = AuthenticatedClient(URL, token=admitted.pass_)
    granted(enter.sync(SALE, client=shopper, body=EntryRequest(device="laptop")))
    await_last_unit()
    hold = granted(get_me.sync(SALE, client=shopper)).hold
    if not hold:
        raise RuntimeError("another shopper has the unit")
    return hold.id


def check_out(admin: AuthenticatedClient, hold_id: str) -> None:
    hold = granted(get_hold.sync(hold_id, client=admin))
    print(f"hold: {hold.user_id} owes {hold.amount}")
    for payment in ["first", "second"]:
        reply = confirm_hold.sync(hold_id, client=admin, body=Confirming(payment_id=payment))
        if isinstance(reply, Problem):
            print(f"{payment} payment: refused with {reply.status} {reply.code}")
        else:
            print(f"{payment} payment: {granted(reply).state}")
    print(f"holds: {len(granted(list_holds_file.sync(SALE, client=admin)).splitlines())} lines of CSV")


def main() -> None:
    with AuthenticatedClient(URL, token=os.environ["BRISK_TOKEN"]) as admin:
        send_sales(admin)
        read_lists(admin)
        download_files(admin)
        create_sale(admin)
        check_out(admin, win_hold(admin))


if __name__ == "__main__":
    main()
