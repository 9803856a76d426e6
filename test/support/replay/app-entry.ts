import { startApp } from '../../../main/app/start-app';
import { inheritedWrapHost, settleBeforeSelecting } from './setup';

settleBeforeSelecting();
startApp({ wrapHost: inheritedWrapHost() });
