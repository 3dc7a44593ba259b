// The plain way to route, for comparison: parse the whole body.

import fs from 'fs';

function route(r) {
    const path = r.variables.request_body_file;
    const name = JSON.parse(path ? fs.readFileSync(path, 'utf8') : r.requestText).model;
    r.variables.sparkedge_upstream = Object.values(sparkedge_routes.models).find(model => model.name === name).upstream;
    r.internalRedirect('@sparkedge_engine');
}

export default { route };
