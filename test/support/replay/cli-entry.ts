import { Engine } from '../../../main/engine/engine';
import { inheritedWrapHost } from './setup';

const wrapHost = inheritedWrapHost();
const { connect } = Engine.prototype;
Engine.prototype.connect = function (connection) {
  this.options.wrapHost = wrapHost;
  return connect.call(this, connection);
};

void import('../../../main/cli/main');
